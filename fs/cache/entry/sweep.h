#pragma once

#include <absl/container/btree_set.h>

#include <cstdint>
#include <queue>
#include <vector>

#include "fs/cache/entry/usage.h"
#include "fs/cache/tree/tree_walk.h"

namespace lrufs::cache {

// Goes through the entries at or beneath a node, next victim first and kept ones last, by merging
// the orders of its collections. The cache may change between steps: an entry that is used
// meanwhile may come twice, but the sweep always ends. Any thread may destroy it.
class Sweep {
 public:
  // It passes over what has fewer bytes than `least_bytes`.
  explicit Sweep(const Node& top, std::uint64_t least_bytes = 0);

  [[nodiscard]] bool is_done() const { return links_.is_done() && cursors_.empty(); }
  // Gives an entry, or null if this step found none.
  Item* step(const Tree& tree);

 private:
  struct Cursor {
    [[nodiscard]] policy::Rank key() const;
    bool operator<(const Cursor& other) const { return other.key() < key(); }

    InodeNumber node{};
    bool is_collection = false;  // or else it stands for the node's entry
    bool is_pinned = false;      // from above
    policy::Rank next;
  };

  void add(const Node& node, bool is_pinned);
  void look_for_linked_files(const Tree& tree);
  Item* advance(Cursor cursor, const Directory& collection);

  InodeNumber top_;
  std::uint64_t least_bytes_;
  std::uint64_t steps_left_ = 0;
  TreeWalk<> links_;
  std::priority_queue<Cursor> cursors_;
  absl::btree_set<InodeNumber> added_;
};

}  // namespace lrufs::cache
