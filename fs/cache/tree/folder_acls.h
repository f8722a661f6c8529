#pragma once

#include <absl/container/btree_map.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "fs/cache/api/acl.h"
#include "store/records.h"

namespace lrufs::cache {

// The ACLs of directories, encoded as an attachment is. Unlike a file's, they are in memory, since
// each new node and each command of a user needs them at once. Equal ones are kept once.
class FolderAcls {
 public:
  // No bytes if it has none.
  [[nodiscard]] std::string_view of(store::InodeNumber folder) const;
  // `name` is that of the access ACL or the default one.
  [[nodiscard]] std::optional<Acl> find(store::InodeNumber folder, const char* name) const;
  // Ask before setting what a user gave. What is inherited follows from that, so it is bounded too.
  [[nodiscard]] bool has_room_for(const std::string& acls) const;
  void set(store::InodeNumber folder, const std::string& acls);

 private:
  using Distinct = std::map<std::string, std::size_t>;  // with how many folders have each

  Distinct distinct_;
  std::size_t bytes_ = 0;
  absl::btree_map<store::InodeNumber, Distinct::iterator> folders_;
};

}  // namespace lrufs::cache
