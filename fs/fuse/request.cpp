#include "fs/fuse/request.h"

#include <limits>

#include "fs/util/clock.h"

namespace lrufs::fuse {
namespace {

timespec timespec_of(cache::Timestamp time) {
  timespec result{time / cache::kSecond, time % cache::kSecond};
  if (result.tv_nsec < 0) result = {result.tv_sec - 1, result.tv_nsec + cache::kSecond};
  return result;
}

}  // namespace

cache::Caller caller_of(fuse_req_t request) {
  const fuse_ctx& context = *fuse_req_ctx(request);
  return {context.uid, context.gid, context.pid};
}

struct stat stat_of(const cache::Node& node) {
  const store::Attributes& attributes = node.attributes;
  struct stat result{};
  result.st_ino = static_cast<ino_t>(node.number);
  result.st_mode = attributes.mode;
  result.st_nlink = node.remote ? 1 : node.link_count;
  if (node.is_directory() && node.has_name()) result.st_nlink = 2 + node.directory().subdirectories;
  result.st_uid = attributes.uid;
  result.st_gid = attributes.gid;
  result.st_rdev = attributes.rdev;
  result.st_size = static_cast<off_t>(attributes.size);
  result.st_blksize = 64 << 10;  // many tools size their buffers by it, and so their requests
  result.st_blocks = static_cast<blkcnt_t>((node.bytes() + 511) / 512);
  result.st_atim = timespec_of(attributes.atime);
  result.st_mtim = timespec_of(attributes.mtime);
  result.st_ctim = timespec_of(attributes.ctime);
  return result;
}

// Times outside the years 1678 to 2262 are clamped, as other filesystems clamp theirs.
cache::Timestamp timestamp_of(const timespec& time) {
  constexpr time_t kLimit = (std::numeric_limits<cache::Timestamp>::max() / cache::kSecond) - 1;
  return (std::clamp(time.tv_sec, -kLimit, kLimit) * cache::kSecond) + time.tv_nsec;
}

fuse_entry_param entry_of(const cache::Node& node) {
  return {.ino = id_of(node),
          .generation = static_cast<std::uint64_t>(node.number),
          .attr = stat_of(node),
          .attr_timeout = attribute_timeout_of(node),
          .entry_timeout = node.remote ? cache::Sharing::kKernelMemorySeconds : kForever};
}

void reply(fuse_req_t request, const Result<>& result) {
  fuse_reply_err(request, result ? 0 : result.error().code);
}

cache::Done reply_later(fuse_req_t request) {
  return [request](const Result<>& result) { reply(request, result); };
}

void reply_entry(fuse_req_t request, cache::Node& node) {
  const fuse_entry_param entry = entry_of(node);
  if (fuse_reply_entry(request, &entry) == 0) cache::Tree::looked_up(node);
}

void after_fetch(fuse_req_t request, const cache::Node& node, Need need,
                 std::function<void()> retry) {
  cache_of(request).sharing->offers().take_up(
      node, need, caller_of(request), [request, retry = std::move(retry)](const Result<>& waited) {
        if (!waited) return reply(request, waited);
        retry();
      });
}

}  // namespace lrufs::fuse
