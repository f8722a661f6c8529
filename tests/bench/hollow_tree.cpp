#include "tests/bench/hollow_tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <map>
#include <string>

#include "fs/fuse/listing.h"
#include "fs/fuse/request.h"

namespace lrufs::bench {
namespace {

constexpr unsigned kLongestRequest = 1U << 20U;

struct Node {
  struct stat status{};
  std::string name;
  std::map<std::string, fuse_ino_t, std::less<>> children;
};

// None is ever freed, so a listing can go on after a name that has since been removed.
std::deque<Node> nodes;

Node& node_of(fuse_ino_t id) {
  return nodes[id - FUSE_ROOT_ID];
}

fuse_ino_t add_node(const char* name, mode_t mode, uid_t user, gid_t group) {
  Node& node = nodes.emplace_back(Node{.name = name});
  node.status.st_ino = nodes.size();
  node.status.st_mode = mode;
  node.status.st_nlink = 1;
  node.status.st_blksize = 64 << 10;
  node.status.st_uid = user;
  node.status.st_gid = group;
  return node.status.st_ino;
}

fuse_entry_param hollow_entry(fuse_ino_t id) {
  fuse_entry_param entry{
      .ino = id, .attr_timeout = fuse::kForever, .entry_timeout = fuse::kForever};
  if (id != 0) entry.attr = node_of(id).status;
  return entry;
}

fuse_entry_param add_child(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode) {
  const fuse_ctx& caller = *fuse_req_ctx(request);
  const fuse_ino_t id = add_node(name, mode, caller.uid, caller.gid);
  node_of(parent).children[name] = id;
  return hollow_entry(id);
}

fuse_file_info* with_open_flags(fuse_file_info* file) {
  file->keep_cache = 1;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
  file->noflush = (file->flags & O_ACCMODE) == O_RDONLY;
#endif
  return file;
}

// As in fs/fuse/session.cpp.
void on_init(void* /*context*/, fuse_conn_info* connection) {
  connection->want = connection->capable & (FUSE_CAP_ASYNC_READ | FUSE_CAP_ATOMIC_O_TRUNC |
                                            FUSE_CAP_READDIRPLUS | FUSE_CAP_PARALLEL_DIROPS);
  connection->max_write = kLongestRequest;
  connection->max_background = 65535;
  connection->congestion_threshold = 65535;
  add_node("", S_IFDIR | 0755, ::geteuid(), ::getegid());
}

void on_lookup(fuse_req_t request, fuse_ino_t parent, const char* name) {
  const auto& children = node_of(parent).children;
  const auto found = children.find(std::string_view(name));
  const fuse_entry_param entry = hollow_entry(found == children.end() ? 0 : found->second);
  fuse_reply_entry(request, &entry);
}

void on_getattr(fuse_req_t request, fuse_ino_t id, fuse_file_info* /*file*/) {
  fuse_reply_attr(request, &node_of(id).status, fuse::kForever);
}

void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat* wanted, int fields,
                fuse_file_info* file) {
  struct stat& status = node_of(id).status;
  if ((fields & FUSE_SET_ATTR_MODE) != 0) status.st_mode = wanted->st_mode;
  if ((fields & FUSE_SET_ATTR_UID) != 0) status.st_uid = wanted->st_uid;
  if ((fields & FUSE_SET_ATTR_GID) != 0) status.st_gid = wanted->st_gid;
  if ((fields & FUSE_SET_ATTR_SIZE) != 0) status.st_size = wanted->st_size;
  if ((fields & FUSE_SET_ATTR_ATIME) != 0) status.st_atim = wanted->st_atim;
  if ((fields & FUSE_SET_ATTR_MTIME) != 0) status.st_mtim = wanted->st_mtim;
  on_getattr(request, id, file);
}

void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode) {
  const fuse_entry_param entry = add_child(request, parent, name, S_IFDIR | mode);
  fuse_reply_entry(request, &entry);
}

void on_remove(fuse_req_t request, fuse_ino_t parent, const char* name) {
  auto& children = node_of(parent).children;
  const auto found = children.find(std::string_view(name));
  int error = found == children.end() ? ENOENT : 0;
  if (error == 0 && !node_of(found->second).children.empty()) error = ENOTEMPTY;
  if (error == 0) children.erase(found);
  fuse_reply_err(request, error);
}

void on_create(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode,
               fuse_file_info* file) {
  const fuse_entry_param entry = add_child(request, parent, name, mode);
  fuse_reply_create(request, &entry, with_open_flags(file));
}

void on_open(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if ((file->flags & O_TRUNC) != 0) node_of(id).status.st_size = 0;
  fuse_reply_open(request, with_open_flags(file));
}

void on_read(fuse_req_t request, fuse_ino_t id, std::size_t size, off_t offset,
             fuse_file_info* /*file*/) {
  static const std::string zeros(kLongestRequest, '\0');
  const std::size_t left = std::max<off_t>(node_of(id).status.st_size - offset, 0);
  fuse_reply_buf(request, zeros.data(), std::min({size, left, zeros.size()}));
}

void on_write(fuse_req_t request, fuse_ino_t id, const char* /*bytes*/, std::size_t size,
              off_t offset, fuse_file_info* /*file*/) {
  off_t& end = node_of(id).status.st_size;
  end = std::max(end, offset + static_cast<off_t>(size));
  fuse_reply_write(request, size);
}

// Without a handler, the kernel would send no more of them.
void on_flush(fuse_req_t request, fuse_ino_t /*id*/, fuse_file_info* /*file*/) {
  fuse_reply_err(request, 0);
}

void on_readdirplus(fuse_req_t request, fuse_ino_t id, std::size_t size, off_t last,
                    fuse_file_info* /*file*/) {
  const auto& children = node_of(id).children;
  fuse::Listing listing(request, size);
  auto next = last == 0 ? children.begin() : children.upper_bound(node_of(last).name);
  for (; next != children.end(); ++next) {
    if (!listing.add(next->first, hollow_entry(next->second), next->second)) break;
  }
  listing.send();
}

}  // namespace

fuse_lowlevel_ops hollow_tree_handlers() {
  return {.init = on_init,
          .lookup = on_lookup,
          .getattr = on_getattr,
          .setattr = on_setattr,
          .mkdir = on_mkdir,
          .unlink = on_remove,
          .rmdir = on_remove,
          .open = on_open,
          .read = on_read,
          .write = on_write,
          .flush = on_flush,
          .create = on_create,
          .readdirplus = on_readdirplus};
}

}  // namespace lrufs::bench
