#include "fs/fuse/request.h"

#include <fstream>
#include <sstream>

#include "fs/fuse/workarounds.h"
#include "fs/util/clock.h"

namespace lrufs::fuse {
namespace {

timespec timespec_of(cache::Timestamp time) {
  timespec result{time / cache::kSecond, time % cache::kSecond};
  if (result.tv_nsec < 0) result = {result.tv_sec - 1, result.tv_nsec + cache::kSecond};
  return result;
}

}  // namespace

struct stat stat_of(const cache::NodeInfo& node) {
  const store::Attributes& attributes = node.attributes;
  struct stat result{};
  result.st_ino = static_cast<ino_t>(node.number);
  result.st_mode = attributes.mode;
  result.st_nlink = node.links;
  result.st_uid = attributes.uid;
  result.st_gid = attributes.gid;
  result.st_rdev = attributes.rdev;
  result.st_size = static_cast<off_t>(attributes.size);
  result.st_blksize = 64 << 10;  // many tools size their buffers by it, and so their requests
  result.st_blocks = static_cast<blkcnt_t>((node.bytes + 511) / 512);
  result.st_atim = timespec_of(attributes.atime);
  result.st_mtim = timespec_of(attributes.mtime);
  result.st_ctim = timespec_of(attributes.ctime);
  return result;
}

cache::Caller caller_of(fuse_req_t request) {
  const fuse_ctx& context = *fuse_req_ctx(request);
  const Context& own = context_of(request);
  return {context.uid, context.gid,   context.pid,
          own.number,  context.umask, drops_privileges(own.bytes)};
}

uid_t user_of(fuse_req_t request) {
  constexpr uid_t kUnnamed = ~uid_t{0};
  const fuse_ctx& context = *fuse_req_ctx(request);
  if (context.uid != kUnnamed) return context.uid;
  std::ifstream status("/proc/" + std::to_string(context.pid) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (!line.starts_with("Uid:")) continue;
    uid_t for_files = 0;  // the last of the four
    if (std::istringstream(line.substr(line.rfind('\t'))) >> for_files) return for_files;
  }
  return kUnnamed;
}

fuse_entry_param entry_of(fuse_req_t request, const cache::NodeInfo& node) {
  return {.ino = context_of(request).ids.id_of(node.number),
          .attr = stat_of(node),
          .attr_timeout = node.is_watched ? 0 : kForever,
          .entry_timeout = node.is_remote ? kRemoteSeconds : kForever};
}

void reply(fuse_req_t request, const Result<>& result) {
  fuse_reply_err(request, result ? 0 : result.error().code);
}

void reply_entry(fuse_req_t request, const cache::NodeInfo& node) {
  cache::Cache& cache = cache_of(request);
  const fuse_entry_param entry = entry_of(request, node);
  if (fuse_reply_entry(request, &entry) != 0) cache.forget(node.number, 1);
}

void reply_attributes(fuse_req_t request, const cache::NodeInfo& node) {
  const fuse_entry_param entry = entry_of(request, node);
  fuse_reply_attr(request, &entry.attr, entry.attr_timeout);
}

void reply_bytes(fuse_req_t request, std::string_view bytes) {
  fuse_reply_buf(request, bytes.data(), bytes.size());
}

fuse_lowlevel_ops ordinary_handlers() {
  fuse_lowlevel_ops handlers{};
  add_name_handlers(handlers);
  add_file_handlers(handlers);
  add_directory_handlers(handlers);
  add_attribute_handlers(handlers);
  return handlers;
}

}  // namespace lrufs::fuse
