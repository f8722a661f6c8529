#pragma once

#include <string_view>

namespace lrufs::cache {

// The extended attributes that hold POSIX ACLs.
inline constexpr const char* kAccessAcl = "system.posix_acl_access";
inline constexpr const char* kDefaultAcl = "system.posix_acl_default";

inline bool is_acl(std::string_view name) {
  return name == kAccessAcl || name == kDefaultAcl;
}

}  // namespace lrufs::cache
