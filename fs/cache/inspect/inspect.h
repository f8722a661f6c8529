#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fs/cache/parts.h"

// Looks at entries without using them.
namespace lrufs::cache {

// A Sweep that waits for the backlog to settle what the entries are. Any thread may make or destroy
// it.
class EntryWalk {
 public:
  EntryWalk(Parts& parts, InodeNumber top) : parts_(&parts), top_(top) {}

  [[nodiscard]] bool is_done() const { return is_done_; }
  // Gives an entry, or null if this step found none.
  Item* step();

 private:
  Parts* parts_;
  InodeNumber top_;
  bool has_begun_ = false;
  bool is_done_ = false;
  std::optional<Sweep> sweep_;
};

EntryInfo info_of(Item& entry);
// Walks on for one slice. Gives none at the end.
std::optional<std::vector<EntryInfo>> next_entries(EntryWalk& walk, const Access& access);
}  // namespace lrufs::cache
