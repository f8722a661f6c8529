#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "fs/cache/api/acl.h"
#include "store/util/error.h"

namespace lrufs::cache {

// The extended attributes of one node, to and from the attachment that holds them.
class Xattrs {
 public:
  // Only `user.*` ones and ACLs are. The kernel asks for others by itself, before it writes.
  static bool is_supported(std::string_view name) {
    return name.starts_with("user.") || is_acl(name);
  }

  explicit Xattrs(std::string_view attachment);
  [[nodiscard]] std::string attachment() const;

  [[nodiscard]] Result<std::string> get(const std::string& name) const;
  // Each name with a NUL after it.
  [[nodiscard]] std::string names() const;
  // No value removes it. `flags` are those of setxattr(2).
  Result<> set(const std::string& name, const std::optional<std::string>& value, int flags);

  // The same without a check, for what a node inherits.
  void add(const std::string& name, const std::string& value) { values_[name] = value; }
  // Moves the ACLs out.
  Xattrs take_acls();

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace lrufs::cache
