#pragma once

#include <absl/container/btree_map.h>

#include <memory>

#include "fs/cache/entry/process_table.h"
#include "fs/cache/tree/dirty_nodes.h"
#include "policy/rules.h"

namespace lrufs::cache {

// Owns the stems. One lasts as long as it has a file.
class Stems {
 public:
  Stems(Entries& entries, DirtyNodes& dirty, ProcessTable& table)
      : entries_(entries), dirty_(dirty), table_(table) {}

  // Each gives null for one that is absent.
  [[nodiscard]] Stem* find(InodeNumber number) const;
  [[nodiscard]] Stem* find(const Node& directory, const policy::StemKey& key) const;

  // Makes it if need be. The caller must move a file into it.
  Stem& obtain(Node& directory, const policy::StemKey& key);
  // A file has been moved out of it. Gives null if that was the last.
  Stem* lost_file(Stem& stem);
  // It is being evicted, so a new file with its key must get another. Gives its new number.
  InodeNumber retire(Stem& stem);
  // Whether all that is left in it is a file whose sidecars have gone.
  static bool is_needless(const Stem& stem);

 private:
  Entries& entries_;
  DirtyNodes& dirty_;
  ProcessTable& table_;
  absl::btree_map<InodeNumber, std::unique_ptr<Stem>> stems_;
};

}  // namespace lrufs::cache
