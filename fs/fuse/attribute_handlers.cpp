#include <climits>
#include <numeric>

#include "fs/cache/stats/inspect.h"
#include "fs/fuse/request.h"
#include "fs/util/clock.h"

namespace lrufs::fuse {
namespace {

// Also for an evicted node: its open, not its stat, is what sends the kernel back to the name.
void on_getattr(fuse_req_t request, fuse_ino_t id, fuse_file_info* /*file*/) {
  if (StatusFiles::owns(id)) {
    const struct stat attributes = context_of(request).status.stat(id);
    fuse_reply_attr(request, &attributes, kForever);
    return;
  }
  cache::Node& node = node_of(request, id);
  cache_of(request).ties.seen(node);
  const struct stat attributes = stat_of(node);
  fuse_reply_attr(request, &attributes, attribute_timeout_of(node));
}

cache::AttributeChanges changes_of(const struct stat& wanted, int fields) {
  const auto has = [fields](int field) { return (fields & field) != 0; };
  const cache::Timestamp now = cache::now();
  cache::AttributeChanges changes;
  if (has(FUSE_SET_ATTR_MODE)) changes.mode = wanted.st_mode;
  if (has(FUSE_SET_ATTR_UID)) changes.uid = wanted.st_uid;
  if (has(FUSE_SET_ATTR_GID)) changes.gid = wanted.st_gid;
  if (has(FUSE_SET_ATTR_SIZE)) changes.size = wanted.st_size;
  if (has(FUSE_SET_ATTR_ATIME)) changes.atime = timestamp_of(wanted.st_atim);
  if (has(FUSE_SET_ATTR_MTIME)) changes.mtime = timestamp_of(wanted.st_mtim);
  if (has(FUSE_SET_ATTR_ATIME_NOW)) changes.atime = now;
  if (has(FUSE_SET_ATTR_MTIME_NOW)) changes.mtime = now;
  return changes;
}

void set_attributes(fuse_req_t request, fuse_ino_t id, cache::Handle* handle,
                    const cache::AttributeChanges& changes) {
  const auto set = [=](const Result<>& turn) {
    const auto result = turn.and_then([&] {
      return cache_of(request).files.set_attributes(node_of(request, id), handle, changes,
                                                    caller_of(request));
    });
    if (!result) return reply(request, result);
    on_getattr(request, id, nullptr);
  };
  if (!changes.size) return set({});
  cache_of(request).contents.in_turn(set);
}

void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat* wanted, int fields,
                fuse_file_info* file) {
  if (StatusFiles::owns(id)) return reply(request, fail(EROFS));
  const cache::Node& node = node_of(request, id);
  const cache::AttributeChanges changes = changes_of(*wanted, fields);
  if (node.remote) {
    return after_fetch(request, node, changes.size == 0 ? Need::kName : Need::kValueIfSoon,
                       [=] { set_attributes(request, id, nullptr, changes); });
  }
  auto* handle = file != nullptr && node.is_file() ? &at_address<cache::Handle>(file->fh) : nullptr;
  set_attributes(request, id, handle, changes);
}

void on_statfs(fuse_req_t request, fuse_ino_t /*id*/) {
  const cache::Space space = cache::space_of(cache_of(request));
  const std::uint64_t block = std::gcd(space.bytes, std::uint64_t{4096});  // keeps the size exact
  struct statvfs result{};
  result.f_bsize = result.f_frsize = block;
  result.f_blocks = space.bytes / block;
  result.f_bfree = space.unused_bytes / block;
  result.f_bavail = space.available_bytes / block;
  result.f_files = space.inodes;
  result.f_ffree = result.f_favail = space.available_inodes;
  result.f_namemax = NAME_MAX;
  fuse_reply_statfs(request, &result);
}

}  // namespace

// Extended attributes are left at ENOSYS. Otherwise the kernel asks for one before every write.
void add_attribute_handlers(fuse_lowlevel_ops& handlers) {
  handlers.getattr = on_getattr;
  handlers.setattr = on_setattr;
  handlers.statfs = on_statfs;
}

}  // namespace lrufs::fuse
