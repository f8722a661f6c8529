#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cache/api/caller.h"

namespace lrufs::cache {

// The extended attributes that hold POSIX ACLs.
inline constexpr const char* kAccessAcl = "system.posix_acl_access";
inline constexpr const char* kDefaultAcl = "system.posix_acl_default";

inline bool is_acl(std::string_view name) {
  return name == kAccessAcl || name == kDefaultAcl;
}

// A POSIX ACL, to and from the extended attribute that holds it. The kernel validates and enforces
// it. Three entries of an access ACL repeat the node's mode, which is the authority: so `chmod`
// changes nothing here, and all nodes that inherit one ACL store the same bytes.
class Acl {
 public:
  explicit Acl(std::string_view attribute);
  [[nodiscard]] std::string attribute() const;

  // Whether a mode says all that it does.
  [[nodiscard]] bool is_plain() const { return rules_.size() <= 3; }
  [[nodiscard]] mode_t mode() const;
  void set_mode(mode_t mode);

  // For a user who is not the owner. `wanted` is a mask of S_IRWXO.
  [[nodiscard]] bool permits(const User& user, gid_t owning_group, mode_t wanted) const;
  // What its node's mode may grant where the ACL is not enforced. The group's bits are only a mask,
  // and a named user or group may have less than the others. So each class keeps only what
  // everybody who may be in it has.
  [[nodiscard]] mode_t narrow(mode_t mode) const;
  // That of a node which has none.
  static Acl of_mode(mode_t mode);

 private:
  struct Rule {
    std::uint16_t tag = 0;
    std::uint16_t rights = 0;
    std::uint32_t id = 0;
  };

  // Where the rule's rights are in a mode, or -1.
  [[nodiscard]] int shift_of(const Rule& rule) const;

  std::vector<Rule> rules_;
};

}  // namespace lrufs::cache
