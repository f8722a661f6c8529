#pragma once

#include <cstdint>
#include <vector>

#include "fs/cache/entry/entries.h"
#include "fs/cache/evict/remover.h"
#include "fs/cache/tree/tree.h"
#include "fs/util/event_loop.h"
#include "policy/budget.h"
#include "store/util/error.h"

namespace lrufs::cache {

// Decides when entries must leave, and which.
class Evictor {
 public:
  Evictor(Loop& loop, Tree& tree, Ledger& ledger, Remover& remover);

  // Fails with ENOSPC if evicting everything would not make room for `more`. Evicts no entry.
  Result<> check_room(const policy::Usage& more);
  // Evicts the least recently used entries until the limits hold, and doomed ones that are closed.
  void settle();
  // Settles again after this request, if the limits do not hold yet or an entry is doomed.
  void settle_soon();
  // Evicts one entry if `settle` would. False if there is no need, or none can leave.
  bool evict_next();
  // Evicts about this many bytes for a disk that runs short, and gives how many.
  std::uint64_t free_disk(std::uint64_t bytes);
  // Evicts some entries that are past the age limit, and comes back for the rest by itself. Gives
  // whether more are due now.
  bool expire();

  // Removes a file that cannot be served whole. The rest of its entry goes at a later `settle`.
  void lose(Node& node, Cause cause);
  void lose_damaged(const std::vector<InodeNumber>& numbers);

 private:
  Tree& tree_;
  Ledger& ledger_;
  Remover& remover_;
  Loop::Timer age_timer_;
  Loop::Timer settle_timer_;
};

}  // namespace lrufs::cache
