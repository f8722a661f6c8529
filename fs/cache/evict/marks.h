#pragma once

#include <absl/container/btree_map.h>

#include <optional>

#include "fs/cache/api/stats.h"
#include "fs/cache/entry/stems.h"
#include "fs/cache/tree/tree.h"

namespace lrufs::cache {

// The entries that are marked for eviction, as a rule for having lost a file. Each goes once
// nothing in it is open. The store knows of marks, so they outlast a crash.
class Marks {
 public:
  struct Due {
    Item* entry = nullptr;
    Cause cause = Cause::kLost;
  };

  Marks(const Tree& tree, const Stems& stems, DirtyNodes& dirty)
      : tree_(tree), stems_(stems), dirty_(dirty) {}

  [[nodiscard]] bool empty() const { return causes_.empty(); }
  [[nodiscard]] std::optional<Cause> cause_of(const Item& item) const;

  // Does nothing to an entry that is protected.
  void add(Item& entry, Cause cause);
  // Takes off a mark that waits for nothing. Its entry is null if that is gone, or is kept by now.
  std::optional<Due> take_due();

 private:
  const Tree& tree_;
  const Stems& stems_;
  DirtyNodes& dirty_;
  absl::btree_map<InodeNumber, Cause> causes_;
};

}  // namespace lrufs::cache
