#pragma once

#include <deque>

#include "fs/cache/entry/grouper.h"
#include "fs/cache/tree/node_events.h"
#include "fs/cache/tree/tree_walk.h"
#include "fs/util/slice.h"

namespace lrufs::cache {

// Applies the rules afresh to what has been renamed. Beneath a large directory that goes on in
// slices, after the rename has returned.
class Regrouper {
 public:
  struct Deps {
    EventLoop& loop;
    Tree& tree;
    LruOrder& order;
    Grouper& grouper;
    NodeEvents& events;
  };

  explicit Regrouper(const Deps& deps) : deps_(deps), task_(deps.loop, [this] { return step(); }) {}

  // `former` is the hash of the path that the node had.
  void renamed(Link& link, policy::PathHash former);
  // For a directory that stays where it is, but has got or lost a quota.
  void review(Node& directory) { renamed(*directory.links, directory.directory().path_hash); }

  [[nodiscard]] bool is_busy() const { return !walks_.empty(); }
  // Whether it has yet to be seen that the entry is one, and is not kept.
  [[nodiscard]] bool is_in_doubt(Item& entry) const;
  // False if all is done.
  bool step();

 private:
  // What a directory was before the rename.
  struct Former {
    policy::PathHash path_hash{};
    std::uint64_t group_use = 0;  // if it was in a group
    Timestamp group_used_at = 0;
  };

  struct Walk {
    NodeRef top;
    bool changes_rules = false;
    Former former;
    TreeWalk<Former> names;
  };

  void visit(Walk& walk, Link& link, const Former& parent);
  void leave(Node& directory, const Former& former);

  Deps deps_;
  std::deque<Walk> walks_;
  SlicedTask task_;
};

}  // namespace lrufs::cache
