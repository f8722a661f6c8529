#pragma once

#include <vector>

#include "fs/cache/entry/entries.h"
#include "fs/cache/entry/grouper.h"
#include "fs/cache/evict/group_writers.h"
#include "fs/cache/stats/removal_history.h"
#include "fs/cache/tree/kernel_cache.h"
#include "fs/cache/tree/tree.h"
#include "fs/util/event_loop.h"

namespace lrufs::cache {

// Takes away what lrufs, not a user, has chosen to remove, and tells the kernel.
class Remover {
 public:
  struct Parts {
    Loop& loop;
    Kernel& kernel;
    Tree& tree;
    Ledger& ledger;
    Grouper& grouper;
    Ties& ties;
    Meter& meter;
    History& history;
    Fillers& fillers;
  };

  explicit Remover(const Parts& parts);

  // Nothing in the entry may be open. It is gone at once; a large group is freed in slices.
  void evict(Entry& entry, Cause cause);
  // Removes one file, open or not, and leaves the rest of its entry.
  void remove_file(Node& node, Cause cause);
  // Removes the directory that eviction emptied longest ago. False if there is none to remove.
  bool remove_emptied_directory();
  // Frees what is left of evicted groups now.
  void finish();

  // Grows with each removal.
  [[nodiscard]] std::uint64_t removals() const { return removals_; }

 private:
  void evict_file(Node& node, const Entry& entry, Cause cause);
  void evict_group(Entry& group, Cause cause);
  void record(const Node& node, Cause cause, std::uint64_t size);
  void unlink(Link& link);
  void trim_emptied_directories();
  void free_slice();

  Parts parts_;
  std::vector<NodeRef> evicted_directories_;  // each after its parent, not yet emptied
  Loop::Timer slice_timer_;
  std::uint64_t removals_ = 0;
};

}  // namespace lrufs::cache
