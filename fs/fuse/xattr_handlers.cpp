#include "fs/fuse/request.h"

namespace lrufs::fuse {
namespace {

// With a size of 0 the caller asks how much room it needs.
void get(fuse_req_t request, fuse_ino_t id, std::optional<std::string> name, std::size_t size) {
  if (StatusFiles::owns(id)) return reply(request, fail(EOPNOTSUPP));
  const auto send = [size](fuse_req_t to, const std::string& value) {
    if (size == 0) {
      fuse_reply_xattr(to, value.size());
    } else if (value.size() > size) {
      reply(to, fail(ERANGE));
    } else {
      reply_bytes(to, value);
    }
  };
  cache_of(request).get_xattr(number_of(request, id), std::move(name), reply_to(request, send));
}

void set(fuse_req_t request, fuse_ino_t id, const char* name, std::optional<std::string> value,
         int flags) {
  if (StatusFiles::owns(id)) return reply(request, fail(EROFS));
  cache_of(request).set_xattr(number_of(request, id), name, std::move(value), flags,
                              reply_to(request));
}

}  // namespace

void add_xattr_handlers(fuse_lowlevel_ops& handlers) {
  handlers.getxattr = [](fuse_req_t request, fuse_ino_t id, const char* name, std::size_t size) {
    get(request, id, name, size);
  };
  handlers.listxattr = [](fuse_req_t request, fuse_ino_t id, std::size_t size) {
    get(request, id, std::nullopt, size);
  };
  handlers.setxattr = [](fuse_req_t request, fuse_ino_t id, const char* name, const char* value,
                         std::size_t size,
                         int flags) { set(request, id, name, std::string(value, size), flags); };
  handlers.removexattr = [](fuse_req_t request, fuse_ino_t id, const char* name) {
    set(request, id, name, std::nullopt, 0);
  };
}

}  // namespace lrufs::fuse
