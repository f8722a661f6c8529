#include <linux/fuse.h>

#include "fs/cache/api/acl.h"
#include "fs/fuse/request.h"
#include "fs/fuse/workarounds.h"

namespace lrufs::fuse {
namespace {

// On a mount that release 0.2.0 made, the kernel passes ACLs on but does not enforce them.
bool is_unenforced_acl(fuse_req_t request, std::string_view name) {
  return cache::is_acl(name) && (context_of(request).granted & FUSE_POSIX_ACL) == 0;
}

// With a size of 0 the caller asks how much room it needs.
void get(fuse_req_t request, fuse_ino_t id, std::optional<std::string> name, std::size_t size) {
  if (name && is_unenforced_acl(request, *name)) return reply(request, fail(EOPNOTSUPP));
  if (StatusFiles::owns(id)) {
    // With any other answer about an ACL, the kernel lets nobody but the owner in.
    return reply(request, fail(name && cache::is_acl(*name) ? ENODATA : EOPNOTSUPP));
  }
  const auto send = [size](fuse_req_t to, const std::string& value) {
    if (size == 0) {
      fuse_reply_xattr(to, value.size());
    } else if (value.size() > size) {
      reply(to, fail(ERANGE));
    } else {
      reply_bytes(to, value);
    }
  };
  cache_of(request).get_xattr(number_of(request, id), std::move(name), caller_of(request),
                              reply_to(request, send));
}

void set(fuse_req_t request, fuse_ino_t id, cache::XattrChange change) {
  if (StatusFiles::owns(id)) return reply(request, fail(EROFS));
  if (is_unenforced_acl(request, change.name)) return reply(request, fail(EOPNOTSUPP));
  cache_of(request).set_xattr(number_of(request, id), std::move(change), reply_to(request));
}

void on_setxattr(fuse_req_t request, fuse_ino_t id, const char* name, const char* value,
                 std::size_t size, int flags) {
  const Context& context = context_of(request);
  set(request, id,
      (context.granted & kLongSetxattr) != 0
          ? read_long_setxattr(context.bytes)
          : cache::XattrChange{name, std::string(value, size), flags});
}

}  // namespace

void add_xattr_handlers(fuse_lowlevel_ops& handlers) {
  handlers.getxattr = [](fuse_req_t request, fuse_ino_t id, const char* name, std::size_t size) {
    get(request, id, name, size);
  };
  handlers.listxattr = [](fuse_req_t request, fuse_ino_t id, std::size_t size) {
    get(request, id, std::nullopt, size);
  };
  handlers.setxattr = on_setxattr;
  handlers.removexattr = [](fuse_req_t request, fuse_ino_t id, const char* name) {
    set(request, id, {name});
  };
}

}  // namespace lrufs::fuse
