#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "fs/cache/entry/usage.h"

namespace lrufs::cache {

// What a container's order does not tell once it has entries on probation: how much they hold, and
// which is the oldest of the main tier, since a collection ranks as its next victim does. It has
// records only for such containers, and so none under LRU.
class ProbationIndex {
 public:
  // What an item adds to the record of its container.
  struct Share {
    // A stem that has just lost its last file is on probation with no usage at all.
    [[nodiscard]] bool is_empty() const { return usage.inodes == 0 && !oldest_main_use; }

    policy::Usage usage;
    std::optional<std::uint64_t> oldest_main_use;  // of a collection that has both tiers
  };

  // As it was last entered. Call before the item changes.
  [[nodiscard]] Share entered(const Item& item) const {
    return item.tier() == policy::Tier::kProbation ? entered_on_probation(item) : Share();
  }
  // Call once the item has its new place in its container's order, or has none.
  void replace(Item& item, const Share& before) {
    if (!before.is_empty() || item.tier() == policy::Tier::kProbation) enter(item, before);
  }

  [[nodiscard]] policy::Usage usage_in(const Container& collection) const;
  // Null if the main tier has no entry there.
  [[nodiscard]] Item* oldest_main_in(const Container& collection) const;

 private:
  using Key = std::pair<std::uint64_t, InodeNumber>;

  struct Record {
    policy::Usage usage;
    absl::btree_map<Key, Item*> mixed;  // its collections with both tiers, by their oldest main use
    Share entered;
  };

  // The item that is or holds the oldest entry of the main tier, with that entry's use.
  [[nodiscard]] std::pair<Item*, std::uint64_t> toward_oldest_main(
      const Container& container) const;
  [[nodiscard]] Share entered_on_probation(const Item& item) const;
  [[nodiscard]] Share present(const Item& item) const;
  void enter(Item& item, const Share& before);
  void drop_if_empty(const Container& container);

  absl::btree_map<const Container*, Record> records_;
};

}  // namespace lrufs::cache
