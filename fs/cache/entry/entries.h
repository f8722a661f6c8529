#pragma once

#include <deque>

#include "fs/cache/entry/probation_index.h"
#include "fs/cache/entry/usage.h"
#include "fs/cache/tree/directory.h"
#include "policy/limits.h"

namespace lrufs::cache {

// Keeps each item in its container, and each container's order and sums true. It decides nothing.
//
// Invariant: a container's sums are those of its items' shares, and its order lists the items that
// are or hold an entry, by their ranks. So whatever `share_of` or a rank reads changes only through
// `update`.
class Entries {
 public:
  class InUse;

  explicit Entries(Directory& root) : root_(root) {}

  // Runs `change`, which may alter anything about the item but its container.
  template <typename Change>
  void update(Item& item, Change change) {
    const State before = state_of(item);
    change();
    propagate(item, before);
  }

  // Moves the item into another container, or out of all.
  void move(Item& item, Container* container);
  // Ends a directory's `is_loading`. From the innermost outward, that takes O(1) at any depth.
  void end_loading(Directory& directory);

  // The folders with a quota in which something has changed, inner ones first. Whoever takes one
  // off clears its `quota_in_doubt`.
  std::deque<NodeRef>& quotas_in_doubt() { return quotas_in_doubt_; }

  [[nodiscard]] const policy::Limits& limits() const { return limits_; }
  void set_limits(const policy::Limits& limits) { limits_ = limits; }
  // Of the whole cache.
  [[nodiscard]] policy::Budget budget() const;
  [[nodiscard]] const ProbationIndex& probation() const { return probation_; }

 private:
  struct State {
    Sums share;
    policy::Rank rank;
    ProbationIndex::Share probation;
  };

  [[nodiscard]] State state_of(const Item& item) const {
    return {share_of(item), item.rank(), probation_.entered(item)};
  }
  void enter(Item& item);
  void note_change_in(Item& item);
  void propagate(Item& changed, State before);

  Directory& root_;
  policy::Limits limits_;
  std::deque<NodeRef> quotas_in_doubt_;
  ProbationIndex probation_;
};

// Shields a node's entry from eviction for the length of an operation.
class Entries::InUse {
 public:
  InUse(Entries& entries, Node& node) : entries_(entries), node_(&node) {
    entries_.update(*node_, [this] { ++node_->in_use; });
  }
  InUse(const InUse&) = delete;
  InUse& operator=(const InUse&) = delete;
  ~InUse() {
    entries_.update(*node_, [this] { --node_->in_use; });
  }

 private:
  Entries& entries_;
  NodeRef node_;
};

}  // namespace lrufs::cache
