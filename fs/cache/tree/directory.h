#pragma once

#include <absl/container/btree_set.h>

#include <boost/intrusive/list.hpp>
#include <string_view>

#include "fs/cache/api/stats.h"
#include "fs/cache/tree/node.h"
#include "policy/growth.h"
#include "policy/limits.h"
#include "policy/roles.h"
#include "policy/size_curve.h"

namespace lrufs::cache {

struct ByCookie {
  using is_transparent = void;
  static std::uint64_t key(const Link* link) { return link->cookie(); }
  static std::uint64_t key(std::uint64_t cookie) { return cookie; }
  bool operator()(auto left, auto right) const { return key(left) < key(right); }
};

struct FolderFacts {
  [[nodiscard]] bool has_quota() const { return quota != policy::kUnlimited; }

  // What the rules make of it.
  policy::FolderRole role;
  std::uint64_t quota = policy::kUnlimited;
  bool in_quota = false;  // itself, or by a directory above
  bool is_stale = false;  // they have yet to be applied to the names in it

  // What has happened to it.
  bool has_filler = false;  // a running process has added to it in a go that has not ended
  FolderKind kind = FolderKind::kUnknown;
  policy::Growth growth;
  Timestamp added_at = 0;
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
  [[nodiscard]] const policy::FolderRole& role() const { return facts->role; }

  Emptiness emptiness = Emptiness::kNone;
  bool has_account = false;    // kept by Accounts
  bool of_known_tool = false;  // a default rule has told a flat cache by a file directly in it
  std::uint32_t subdirectories = 0;
  std::uint32_t listings = 0;       // open now
  std::uint32_t sidecar_stems = 0;  // how many stems here a file could join by its bare name
  absl::btree_set<Link*, ByCookie> children;  // it owns them
  Guarded<FolderFacts> facts;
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
  return item.is_stem() ? nullptr : static_cast<Node*>(&item);
}

inline const Node* as_node(const Item& item) {
  return item.is_stem() ? nullptr : static_cast<const Node*>(&item);
}

inline Directory* as_directory(const Item& item) {
  const Node* node = as_node(item);
  return node != nullptr && node->is_directory() ? &node->directory() : nullptr;
}

inline Container* as_container(const Item& item) {
  if (!item.is_stem()) return as_directory(item);
  return &static_cast<Stem&>(static_cast<const Stem&>(item).item);
}

// Of a path, from that of its directory. The root's is 0.
policy::PathHash hash_of(policy::PathHash directory, std::string_view name);
policy::PathHash hash_of(Place place);

inline policy::PathHash hash_of(const Link& link) {
  return hash_of(Place{*link.parent, link.name()});
}

}  // namespace lrufs::cache
