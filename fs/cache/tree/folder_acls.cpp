#include "fs/cache/tree/folder_acls.h"

#include "fs/cache/tree/xattrs.h"

namespace lrufs::cache {
namespace {

std::size_t memory_for(const std::string& acls) {
  constexpr std::size_t kOverhead = 100;
  return acls.size() + kOverhead;
}

}  // namespace

std::string_view FolderAcls::of(store::InodeNumber folder) const {
  const auto found = folders_.find(folder);
  return found != folders_.end() ? std::string_view(found->second->first) : std::string_view();
}

std::optional<Acl> FolderAcls::find(store::InodeNumber folder, const char* name) const {
  const std::string_view acls = of(folder);
  if (acls.empty()) return std::nullopt;
  const Result<std::string> attribute = Xattrs(acls).get(name);
  return attribute ? std::optional(Acl(*attribute)) : std::nullopt;
}

bool FolderAcls::has_room_for(const std::string& acls) const {
  constexpr std::size_t kMostBytes = 4U << 20U;
  return acls.empty() || bytes_ < kMostBytes || distinct_.contains(acls);
}

void FolderAcls::set(store::InodeNumber folder, const std::string& acls) {
  if (const auto former = folders_.extract(folder); former && --former.mapped()->second == 0) {
    bytes_ -= memory_for(former.mapped()->first);
    distinct_.erase(former.mapped());
  }
  if (acls.empty()) return;
  const auto shared = distinct_.try_emplace(acls, 0).first;
  if (shared->second++ == 0) bytes_ += memory_for(acls);
  folders_[folder] = shared;
}

}  // namespace lrufs::cache
