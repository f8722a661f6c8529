#pragma once

#include <cstdint>

#include "fs/cache/entry/entries.h"
#include "fs/cache/entry/tiers.h"
#include "fs/cache/tree/dirty_nodes.h"

namespace lrufs::cache {

// The counter of uses, from which the order of eviction comes.
class LruOrder {
 public:
  LruOrder(Entries& entries, DirtyNodes& dirty, Tiers& tiers)
      : entries_(entries), dirty_(dirty), tiers_(tiers) {}

  [[nodiscard]] std::uint64_t last_use() const { return last_use_; }
  [[nodiscard]] Tiers& tiers() const { return tiers_; }

  // Makes the item, and so its entry, the last of its tier to be evicted.
  void use(Item& item);
  // A use that shows that the value is wanted: the thread opens or follows it.
  void refer_to(Node& node, pid_t thread);
  // Gives the item a use that has happened already, if that is later than its own.
  void take_use(Item& item, std::uint64_t use, Timestamp when);
  // For a node that is being loaded, and is in no container yet.
  void restore(Node& node, std::uint64_t use, Timestamp when);

  // The entry in a collection that is next to be evicted, though it may be open. Null if there is
  // none that is not kept.
  static Item* first_in(const Container& collection);

 private:
  Entries& entries_;
  DirtyNodes& dirty_;
  Tiers& tiers_;
  std::uint64_t last_use_ = 0;
};

}  // namespace lrufs::cache
