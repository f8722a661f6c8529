#pragma once

#include <atomic>
#include <cstdint>

#include "policy/budget.h"
#include "policy/order.h"
#include "store/records.h"

// The order of eviction and the sums have the shape of the tree. Each directory and each stem is a
// Container, which orders and sums its own Items, and is itself an Item of the one above. So a
// folder of any size is pinned, moved, given a quota or made one entry in O(depth).
//
// Only fs/cache/entry changes these fields.
namespace lrufs::cache {

using store::InodeNumber;
using store::Timestamp;

struct Container;

// A node, or a stem.
struct Item : policy::OrderHook {
  static constexpr std::uint64_t kLastUse = (std::uint64_t{1} << 56U) - 1;

  [[nodiscard]] policy::Rank rank() const {
    return {tier, use, static_cast<std::uint64_t>(number)};
  }

  InodeNumber number{};  // of a stem, its key
  Container* container = nullptr;
  Timestamp used_at = 0;
  std::uint64_t use : 56 = 0;  // of a collection, that of its next victim
  policy::Tier tier : 2 = policy::Tier::kMain;
  bool listed : 1 = false;  // in its container's order
  bool is_stem : 1 = false;
  bool on_probation : 1 = false;
  bool marked : 1 = false;   // for eviction: see Marks
  bool evicted : 1 = false;  // removed by lrufs, not by a user
};

// What an item adds to its container, or what a container holds.
struct Sums {
  policy::Usage total;
  policy::Usage held;
  policy::Usage uncounted;
  std::uint32_t open = 0;    // nodes that are in use
  std::uint32_t kept = 0;    // nodes that a rule or a pin keeps
  std::uint32_t linked = 0;  // files with several names

  void replace(const Sums& before, const Sums& after) {
    total += after.total - before.total;
    held += after.held - before.held;
    uncounted += after.uncounted - before.uncounted;
    open += after.open - before.open;
    kept += after.kept - before.kept;
    linked += after.linked - before.linked;
  }

  bool operator==(const Sums&) const = default;
};

// Whether a container is out of the sums above, and its names are being removed. As a rule none is,
// and knowing that spares each request a walk to the root.
class EvictingFlag {
 public:
  EvictingFlag() = default;
  EvictingFlag(const EvictingFlag&) = delete;
  EvictingFlag& operator=(const EvictingFlag&) = delete;
  ~EvictingFlag() { set(false); }

  static bool is_any_set() { return count() > 0; }
  explicit operator bool() const { return is_set_; }
  void set(bool is_set) {
    if (is_set != is_set_) count() += is_set ? 1 : -1;
    is_set_ = is_set;
  }

 private:
  static std::atomic<int>& count() {
    static std::atomic<int> in_process = 0;
    return in_process;
  }

  bool is_set_ = false;
};

struct Container {
  explicit Container(Item& self) : item(self) {}

  Item& item;
  policy::Order<Item> order;
  Sums sums;
  std::uint64_t last_use = 0;  // of anything that is or was in it
  bool is_loading = false;     // it is not yet in the sums or the order above
  EvictingFlag evicting;
};

// Files of one directory that a `stem` or `sidecar` rule makes one entry.
struct Stem : Item, Container {
  Stem() : Container(static_cast<Item&>(*this)) { is_stem = true; }

  bool of_sidecars = false;
};

// The item of the container that holds this one, or null.
inline Item* above(const Item& item) {
  return item.container != nullptr ? &item.container->item : nullptr;
}

}  // namespace lrufs::cache
