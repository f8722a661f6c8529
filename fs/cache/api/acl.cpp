#include "fs/cache/api/acl.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include <algorithm>
#include <cstring>

namespace lrufs::cache {

Acl::Acl(std::string_view attribute) {
  posix_acl_xattr_entry raw{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof raw <= attribute.size();
       at += sizeof raw) {
    std::memcpy(&raw, attribute.data() + at, sizeof raw);
    rules_.push_back({le16toh(raw.e_tag), le16toh(raw.e_perm), le32toh(raw.e_id)});
  }
}

Acl Acl::of_mode(mode_t mode) {
  Acl acl("");
  acl.rules_ = {{ACL_USER_OBJ}, {ACL_GROUP_OBJ}, {ACL_OTHER}};
  acl.set_mode(mode);
  return acl;
}

std::string Acl::attribute() const {
  const posix_acl_xattr_header header{htole32(POSIX_ACL_XATTR_VERSION)};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  for (const Rule& rule : rules_) {
    const posix_acl_xattr_entry raw{htole16(rule.tag), htole16(rule.rights), htole32(rule.id)};
    bytes.append(reinterpret_cast<const char*>(&raw), sizeof raw);
  }
  return bytes;
}

int Acl::shift_of(const Rule& rule) const {
  if (rule.tag == ACL_USER_OBJ) return 6;
  if (rule.tag == (is_plain() ? ACL_GROUP_OBJ : ACL_MASK)) return 3;
  return rule.tag == ACL_OTHER ? 0 : -1;
}

mode_t Acl::mode() const {
  mode_t mode = 0;
  for (const Rule& rule : rules_) {
    if (const int shift = shift_of(rule); shift >= 0) mode |= (rule.rights & S_IRWXO) << shift;
  }
  return mode;
}

void Acl::set_mode(mode_t mode) {
  for (Rule& rule : rules_) {
    if (const int shift = shift_of(rule); shift >= 0) rule.rights = (mode >> shift) & S_IRWXO;
  }
}

mode_t Acl::narrow(mode_t mode) const {
  const mode_t mask = (mode & S_IRWXG) >> 3U;
  for (const Rule& rule : rules_) {
    const mode_t denied = ~(rule.rights & mask) & S_IRWXO;
    if (rule.tag == ACL_USER || rule.tag == ACL_GROUP_OBJ) mode &= ~(denied << 3U);
    if (rule.tag == ACL_USER || rule.tag == ACL_GROUP) mode &= ~denied;
  }
  return mode;
}

// A user whose groups are not known gets only what they would have in any.
bool Acl::permits(const User& user, gid_t owning_group, mode_t wanted) const {
  const mode_t mask = mode() >> 3U;
  bool is_member = false;
  bool any_grants = false;
  bool all_grant = true;
  for (const Rule& rule : rules_) {
    const bool grants = (rule.rights & mask & wanted) == wanted;
    if (rule.tag == ACL_USER && rule.id == user.uid) return grants;
    if (rule.tag != ACL_GROUP && rule.tag != ACL_GROUP_OBJ) continue;
    all_grant &= grants;
    const gid_t group = rule.tag == ACL_GROUP ? rule.id : owning_group;
    if (!user.groups || std::ranges::count(*user.groups, group) == 0) continue;
    is_member = true;
    any_grants |= grants;
  }
  if (is_member) return any_grants;
  return (mode() & wanted) == wanted && (user.groups || all_grant);
}

}  // namespace lrufs::cache
