#pragma once

#include <absl/container/btree_map.h>

#include <memory>

#include "fs/cache/entry/entries.h"
#include "fs/cache/tree/dirty_nodes.h"
#include "policy/rules.h"

namespace lrufs::cache {

// Owns the stems. One lasts as long as it has a file.
class Stems {
 public:
  Stems(Entries& entries, DirtyNodes& dirty) : entries_(entries), dirty_(dirty) {}

  // Each gives null for one that is absent.
  [[nodiscard]] Stem* find(InodeNumber number) const;
  [[nodiscard]] Stem* find(const Node& directory, const policy::StemKey& key) const;

  // Makes it if need be. The caller must move a file into it.
  Stem& obtain(Node& directory, const policy::StemKey& key);
  // A file has been moved out of it.
  void lost_file(Stem& stem);

 private:
  Entries& entries_;
  DirtyNodes& dirty_;
  absl::btree_map<InodeNumber, std::unique_ptr<Stem>> stems_;
};

}  // namespace lrufs::cache
