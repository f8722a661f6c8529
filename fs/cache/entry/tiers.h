#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "fs/cache/entry/accounts.h"
#include "fs/cache/entry/process_table.h"
#include "fs/cache/tree/dirty_nodes.h"
#include "policy/replacement.h"

namespace lrufs::cache {

// Moves entries between probation and the main tier as the policy says, for the cache and for each
// quota, and picks victims. Under LRU nothing is on probation, and each call returns at once.
class Tiers {
 public:
  struct Deps {
    Directory& root;
    Entries& entries;
    Accounts& accounts;
    DirtyNodes& dirty;
    ProcessTable& table;
  };

  Tiers(const Deps& deps, policy::Policy policy);

  [[nodiscard]] bool has_probation() const { return has_probation_; }

  // A thread opens or follows the node. Call before the use, with the counter's last value.
  void referenced(Node& node, pid_t thread, std::uint64_t last_use);
  // Call around every use.
  void before_use(Item& item);
  void after_use(Item& item);
  // The name is new, and its node has its place.
  void named(const Link& link);
  // `node` is about to be renamed over `former`, and is a new value of the same entry.
  void replacing(const Node& former, Node& node);
  // That thread has made the node, or has given it a name.
  void written(Node& node, pid_t thread);

  // `folder` is the root or has a quota. Call `rebalance` until it gives false, then `next_in`, and
  // then `evicting` if that entry leaves. It is null if the line is empty.
  //
  // Rebalancing ends: it moves entries down while the main tier is overfull, and up only as far as
  // that leaves it not overfull.
  bool rebalance(Directory& folder, const Item* growing = nullptr);
  [[nodiscard]] Item* next_in(const Directory& folder) const;
  void evicting(Directory& folder, Item& victim);
  // The least recently used entry of either tier, or null.
  [[nodiscard]] Item* oldest_in(const Directory& folder) const;

 private:
  struct Reader {
    pid_t thread = 0;
    InodeNumber entry{};  // that it last referred to
  };

  [[nodiscard]] policy::Occupancy occupancy_of(Directory& folder) const;
  // The innermost folder with limits above the item, or null if that is the root.
  [[nodiscard]] Directory* limiting(const Item& item) const;
  [[nodiscard]] bool has_room_for(const Item& entry) const;
  [[nodiscard]] Item* first_finished_on_probation(const Directory& folder) const;
  [[nodiscard]] std::uint64_t oldest_rival_use(const Item& entry) const;
  void set_tier(Item& entry, policy::Tier tier);
  void save(Item& entry);

  Deps deps_;
  std::unique_ptr<policy::Replacement> replacement_;
  bool has_probation_;
  std::vector<Reader> readers_;  // a thread's slot follows from its id
};

}  // namespace lrufs::cache
