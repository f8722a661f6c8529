#pragma once

#include <absl/container/btree_map.h>

#include "fs/cache/entry/probation_index.h"
#include "fs/cache/entry/usage.h"
#include "fs/cache/tree/directory.h"
#include "fs/cache/tree/open_file.h"
#include "policy/limits.h"

namespace lrufs::cache {

// Keeps each item in its container, and each container's order and sums true. It decides nothing.
//
// Invariant: a container's sums are those of its items' shares and its names, and its order lists
// the items that are or hold an entry, by their ranks. All that those depend on is private to this
// class, or Guarded.
class Entries {
 public:
  class InUse;
  using Folders = absl::btree_map<InodeNumber, Directory*>;

  explicit Entries(Directory& root) : root_(root) {}

  // Each calls `change` with the facts, which it may alter.
  void edit(Node& node, const auto& change) {
    update(node, [&] { change(node.facts.facts_); });
  }
  void edit(Directory& folder, const auto& change) {
    update(folder.item, [&] { change(folder.facts.facts_); });
  }
  // The same for an open file, with both kinds.
  void edit_open(Node& file, const auto& change) {
    update(file, [&] { change(file.facts.facts_, file.open_file()->facts.facts_); });
  }

  // `traits` is a mask of Link::Trait.
  void set_traits(Link& link, unsigned traits);
  void set_use(Item& item, std::uint64_t use, Timestamp when);
  void set_probation(Item& item, bool on_probation);
  void set_spared(Item& item, bool spared);
  // Loading ends from the innermost directory outward, which takes O(1) at any depth.
  void set_phase(Container& container, Container::Phase phase);
  // Moves the item into another container, or out of all.
  void move(Item& item, Container* container);

  [[nodiscard]] Directory& root() const { return root_; }
  [[nodiscard]] const policy::Limits& limits() const { return limits_; }
  void set_limits(const policy::Limits& limits) { limits_ = limits; }
  // Of the whole cache.
  [[nodiscard]] policy::Budget budget() const;
  [[nodiscard]] const Folders& quotas() const { return quotas_; }
  // Those that hold more than they may, with the bytes that are not counted yet.
  [[nodiscard]] const Folders& full_quotas() const { return full_quotas_; }
  [[nodiscard]] const ProbationIndex& probation() const { return probation_; }

 private:
  struct State {
    Sums share;
    policy::Rank rank;
    ProbationIndex::Share probation;
  };

  void update(Item& item, const auto& change) {
    const bool is_summed = item.container_ != nullptr && !is_loading(item);
    const State before = is_summed ? state_of(item) : State();
    change();
    index_quota(item);
    if (is_summed) propagate(item, before);
  }
  [[nodiscard]] State state_of(const Item& item) const {
    return {share_of(item), item.rank(), probation_.entered(item)};
  }
  static bool is_loading(const Item& item);
  static bool set_rank(Item& item);
  static void set_listed(Container& container, Item& item, bool listed);
  static void take_later_use(Container& container, const Item& item);
  void enter(Item& item);
  void index_quota(const Item& item);
  void propagate(Item& changed, State before);

  Directory& root_;
  policy::Limits limits_;
  Folders quotas_;
  Folders full_quotas_;
  ProbationIndex probation_;
};

// Shields a node's entry from eviction for the length of an operation.
class Entries::InUse {
 public:
  InUse(Entries& entries, Node& node) : entries_(entries), node_(&node) {
    entries_.edit(*node_, [](NodeFacts& facts) { ++facts.in_use; });
  }
  InUse(const InUse&) = delete;
  InUse& operator=(const InUse&) = delete;
  ~InUse() {
    entries_.edit(*node_, [](NodeFacts& facts) { --facts.in_use; });
  }

 private:
  Entries& entries_;
  NodeRef node_;
};

}  // namespace lrufs::cache
