#include "fs/cache/tree/xattrs.h"

#include <sys/xattr.h>

#include "store/format/coding.h"

namespace lrufs::cache {

Xattrs::Xattrs(std::string_view attachment) {
  for (store::Decoder in(attachment); in.ok() && !in.rest().empty();) {
    const std::string_view name = in.text();
    values_.emplace(name, in.text());
  }
}

std::string Xattrs::attachment() const {
  std::string bytes;
  store::Encoder out(bytes);
  for (const auto& [name, value] : values_) {
    out.text(name);
    out.text(value);
  }
  return bytes;
}

Result<std::string> Xattrs::get(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return fail(ENODATA);
  return found->second;
}

std::string Xattrs::names() const {
  std::string text;
  for (const auto& [name, value] : values_) text.append(name).push_back('\0');
  return text;
}

Result<> Xattrs::set(const std::string& name, const std::optional<std::string>& value, int flags) {
  constexpr std::size_t kMostBytes = 4096;
  if (name == "user.") return fail(EINVAL);
  const bool exists = values_.contains(name);
  if (exists && (flags & XATTR_CREATE) != 0) return fail(EEXIST);
  if (!exists && !value && is_acl(name)) return {};
  if (!exists && (!value || (flags & XATTR_REPLACE) != 0)) return fail(ENODATA);
  std::size_t bytes = value ? name.size() + value->size() : 0;
  for (const auto& [other, text] : values_) bytes += other != name ? other.size() + text.size() : 0;
  if (value && bytes > kMostBytes) return fail(ENOSPC);
  values_.erase(name);
  if (value) values_.emplace(name, *value);
  return {};
}

Xattrs Xattrs::take_acls() {
  Xattrs acls({});
  for (const char* name : {kAccessAcl, kDefaultAcl}) acls.values_.insert(values_.extract(name));
  return acls;
}

}  // namespace lrufs::cache
