#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fs/cache/parts.h"

// Looks at entries without using them.
namespace lrufs::cache {

// What the entries are must be known before they are shown or changed. Call `begin_catching_up`,
// and then `catch_up` until it gives false.
void begin_catching_up(Parts& parts);
bool catch_up(Parts& parts);

// A Sweep that catches up first. Any thread may make or destroy it.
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
// All but the place in the order, which takes a Sweep to count.
Explanation explanation_of(Parts& parts, const std::string& path, const Access& access);

}  // namespace lrufs::cache
