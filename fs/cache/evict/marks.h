#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <optional>

#include "fs/cache/api/stats.h"
#include "fs/cache/entry/stems.h"
#include "fs/cache/tree/tree.h"

namespace lrufs::cache {

// The entries that are marked for eviction, as a rule for having lost a file. Each goes once
// nothing in it is open. A folder that is no entry yet goes once it is filled, unless it proves to
// be a collection. The store knows of marks, so they outlast a crash.
class Marks {
 public:
  struct Due {
    InodeNumber mark{};
    Item* entry = nullptr;  // null if that is gone, or is kept by now
    Cause cause = Cause::kLost;
  };
  using LostFolders = absl::flat_hash_map<policy::PathHash, Timestamp>;

  Marks(const Tree& tree, const Stems& stems, DirtyNodes& dirty)
      : tree_(tree), stems_(stems), dirty_(dirty) {}

  [[nodiscard]] bool empty() const { return marks_.empty(); }
  [[nodiscard]] std::optional<Cause> cause_of(const Item& item) const;
  // A mark that waits for nothing.
  [[nodiscard]] std::optional<Due> first_due() const;

  // Does nothing to an entry that is protected.
  void add(Item& entry, Cause cause);
  // Each value from the folder up. The outermost is not enough, as it may yet prove a collection.
  void add_around(Directory& folder, Cause cause);
  void remove(InodeNumber mark);
  // For a folder that was lost without its writers being told, should it be made again soon.
  void add_if_made_again(policy::PathHash path, Timestamp lost_at);
  void made(Directory& folder);
  // With the time at which each was lost.
  [[nodiscard]] const LostFolders& lost_folders() const { return lost_folders_; }

 private:
  struct Mark {
    Cause cause = Cause::kLost;
    bool awaits_files = false;
  };

  [[nodiscard]] Item* find(InodeNumber mark) const;

  const Tree& tree_;
  const Stems& stems_;
  DirtyNodes& dirty_;
  absl::btree_map<InodeNumber, Mark> marks_;
  LostFolders lost_folders_;
};

}  // namespace lrufs::cache
