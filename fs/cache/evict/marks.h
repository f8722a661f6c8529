#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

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
  // For a folder whose writers have not been told that it lost a file. It goes when they are done,
  // unless it proves to be a collection.
  void add_once_filled(Directory& folder);
  // The same for a folder that was lost itself, should it be made again soon.
  void add_if_made_again(policy::PathHash path);
  void made(Directory& folder);
  [[nodiscard]] bool waits_for_writers() const { return !unfinished_.empty(); }

  // Takes off a mark that waits for nothing. Its entry is null if that is gone, or is kept by now.
  std::optional<Due> take_due();

 private:
  const Tree& tree_;
  const Stems& stems_;
  DirtyNodes& dirty_;
  absl::btree_map<InodeNumber, Cause> causes_;
  absl::flat_hash_set<InodeNumber> unfinished_;
  absl::flat_hash_map<policy::PathHash, Timestamp> lost_folders_;
};

}  // namespace lrufs::cache
