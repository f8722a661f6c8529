#include <climits>
#include <numeric>

#include "fs/fuse/request.h"
#include "fs/util/clock.h"

namespace lrufs::fuse {
namespace {

std::optional<cache::HandleId> handle_if_any(const fuse_file_info* file) {
  return file != nullptr ? std::optional(handle_of(file)) : std::nullopt;
}

void on_getattr(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) return reply_attributes(request, context_of(request).status.info(id));
  reply_to(request, reply_attributes)(cache_of(request).attributes(
      number_of(request, id), handle_if_any(file), caller_of(request)));
}

cache::AttributeChanges changes_of(const struct stat& wanted, int fields) {
  const auto has = [fields](int field) { return (fields & field) != 0; };
  const cache::Timestamp now = cache::now();
  cache::AttributeChanges changes;
  if (has(FUSE_SET_ATTR_MODE)) changes.mode = wanted.st_mode;
  if (has(FUSE_SET_ATTR_UID)) changes.uid = wanted.st_uid;
  if (has(FUSE_SET_ATTR_GID)) changes.gid = wanted.st_gid;
  if (has(FUSE_SET_ATTR_SIZE)) changes.size = wanted.st_size;
  if (has(FUSE_SET_ATTR_ATIME)) changes.atime = cache::timestamp_of(wanted.st_atim);
  if (has(FUSE_SET_ATTR_MTIME)) changes.mtime = cache::timestamp_of(wanted.st_mtim);
  if (has(FUSE_SET_ATTR_ATIME_NOW)) changes.atime = now;
  if (has(FUSE_SET_ATTR_MTIME_NOW)) changes.mtime = now;
  return changes;
}

bool is_owner_or_root(fuse_req_t request, fuse_ino_t id) {
  const auto node = cache_of(request).attributes(number_of(request, id), std::nullopt);
  const uid_t user = user_of(request);
  return user == 0 || (node && node->attributes.uid == user);
}

// The kernel sets nothing where a write, or a chown that names no owner, is to clear a setuid bit.
// It checks no rights for that, so a stranger's write must clear the bit itself, and this answer
// cannot last.
void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat* wanted, int fields,
                fuse_file_info* file) {
  if (StatusFiles::owns(id)) return reply(request, fail(EROFS));
  cache::Caller caller = caller_of(request);
  caller.drops_privileges |= fields == 0 && is_owner_or_root(request, id);
  const auto send = [fields](fuse_req_t to, cache::NodeInfo node) {
    node.is_watched |= fields == 0;
    reply_attributes(to, node);
  };
  cache_of(request).set_attributes(number_of(request, id), handle_if_any(file),
                                   changes_of(*wanted, fields), caller, reply_to(request, send));
}

void on_statfs(fuse_req_t request, fuse_ino_t id) {
  reply_space(request, cache_of(request).space(number_of(request, id)));
}

}  // namespace

void reply_space(fuse_req_t request, const cache::Space& space) {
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

void add_attribute_handlers(fuse_lowlevel_ops& handlers) {
  handlers.getattr = on_getattr;
  handlers.setattr = on_setattr;
  handlers.statfs = on_statfs;
}

}  // namespace lrufs::fuse
