#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <limits>
#include <optional>
#include <tuple>

#include "fs/cache/entry/entries.h"

namespace lrufs::cache {

// The entries and folders that eviction has taken out of the line for running programs, so that it
// need not pass them again at each write. Each keeps its last use, and so its place if it returns.
//
// Recalling one is never wrong: if it is still protected, it is spared again in its turn.
class Spared {
 public:
  static constexpr pid_t kAnyone = std::numeric_limits<pid_t>::min();

  explicit Spared(Entries& entries) : entries_(entries) {}

  // `owner` is the process from whose own writes it is not protected.
  void add(Item& item, std::optional<pid_t> owner);
  // Each does nothing to what is in the line. The second also recalls all that is above the item.
  void recall(Item& item);
  void recall_around(Item& item);

  // The least recently used of this owner's that `matches`, or null.
  [[nodiscard]] Item* oldest(pid_t owner, absl::FunctionRef<bool(const Item&)> matches) const;

 private:
  struct Filing {
    std::uint64_t use = 0;
    pid_t owner = kAnyone;
  };

  Entries& entries_;
  absl::flat_hash_map<InodeNumber, Filing> filings_;
  absl::btree_map<std::tuple<pid_t, std::uint64_t, InodeNumber>, Item*> by_owner_;
};

}  // namespace lrufs::cache
