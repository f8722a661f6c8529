#pragma once

#include <absl/container/btree_set.h>

#include <boost/intrusive/list.hpp>
#include <string_view>

#include "fs/cache/api/stats.h"
#include "fs/cache/tree/node.h"
#include "policy/rules.h"
#include "policy/size_curve.h"

namespace lrufs::cache {

struct ByCookie {
  using is_transparent = void;
  static std::uint64_t key(const Link* link) { return link->cookie; }
  static std::uint64_t key(std::uint64_t cookie) { return cookie; }
  bool operator()(auto left, auto right) const { return key(left) < key(right); }
};

struct Directory
    : Detail,
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>,
      Container {
  // Which list of EmptyDirectories it is in.
  enum class Emptiness : std::uint8_t { kNone, kEmpty, kEmptiedByEviction };

  explicit Directory(Node& self) : Container(self) {}
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory() override;

  [[nodiscard]] Node& node() const { return static_cast<Node&>(item); }
  // Null for the root, and for a directory without a name.
  [[nodiscard]] Directory* parent() const;
  // The name that follows this cookie in listings, or null.
  [[nodiscard]] Link* child_after(std::uint64_t cookie) const;

  // What the rules say, kept by the Grouper.
  bool is_group : 1 = false;
  bool in_group : 1 = false;         // itself, or by a directory above
  bool is_split : 1 = false;         // so that not even a marker makes it whole
  bool had_kept_name : 1 = false;    // beneath it; the sums miss those of files at home elsewhere
  bool had_linked_name : 1 = false;  // likewise, of a file that has several
  bool of_known_tool : 1 = false;  // a default rule has told a flat cache by a file directly in it

  // Kept by Accounts.
  bool has_account : 1 = false;
  bool has_quota : 1 = false;
  bool in_quota : 1 = false;
  bool quota_in_doubt : 1 = false;

  // Kept by FolderInference.
  bool has_marker : 1 = false;
  FolderKind kind = FolderKind::kUnknown;

  // Kept by the Tree.
  Emptiness emptiness = Emptiness::kNone;
  std::uint32_t subdirectories = 0;
  absl::btree_set<Link*, ByCookie> children;  // it owns them

  policy::Scope scope{};
  std::uint32_t sidecar_stems = 0;  // how many stems here a file could join by its bare name
  policy::PathHash path_hash{};
  std::uint32_t listings = 0;  // open now

  // Kept by FolderWriters.
  std::uint32_t writers = 0;  // running processes that have put a file beneath it
  pid_t writer = 0;           // one of them
  Timestamp added_at = 0;     // when the last of those files came
};

inline Directory& Node::directory() const {
  return static_cast<Directory&>(*detail);
}

inline Directory* Directory::parent() const {
  const Node* outer = node().parent();
  return outer != nullptr ? &outer->directory() : nullptr;
}

// Each is null if the item is something else.
inline Node* as_node(Item& item) {
  return item.is_stem ? nullptr : static_cast<Node*>(&item);
}

inline const Node* as_node(const Item& item) {
  return item.is_stem ? nullptr : static_cast<const Node*>(&item);
}

inline Directory* as_directory(const Item& item) {
  const Node* node = as_node(item);
  return node != nullptr && node->is_directory() ? &node->directory() : nullptr;
}

inline Container* as_container(const Item& item) {
  if (!item.is_stem) return as_directory(item);
  return &static_cast<Stem&>(static_cast<const Stem&>(item).item);
}

policy::PathHash hash_of(policy::PathHash directory, std::string_view name);

inline policy::PathHash hash_of(const Link& link) {
  return hash_of(link.parent->directory().path_hash, link.name());
}

}  // namespace lrufs::cache
