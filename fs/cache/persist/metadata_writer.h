#pragma once

#include <deque>
#include <vector>

#include "fs/cache/tree/node.h"
#include "fs/util/event_loop.h"
#include "store/store.h"

namespace lrufs::cache {

// Carries changes to nodes into the store, in batches.
//
// Invariant: a commit holds every change made so far, and happens only between operations. So what
// survives a crash is a state that the cache was really in. Uses alone may lag by a few seconds.
class Journal {
 public:
  Journal(store::Store& store, Loop& loop);

  // The node's record is out of date, or it has lost its last name.
  void changed(Node& node);
  // Only its last use, or its access time, is.
  void used(Node& node);

  // Call between operations.
  void commit_if_due();
  void commit();
  void sync(store::Store::SyncDone done);
  // Leaves nothing behind, uses included.
  void commit_all();

 private:
  void write_changes();
  void write_some_uses();
  void write(Node& node);

  store::Store& store_;
  std::vector<NodeRef> changed_;
  std::deque<NodeRef> used_;
  std::size_t uses_due_ = 0;   // how many at the front of `used_` have waited their time
  store::InodeRecord record_;  // reused, to save allocations
  Loop::Timer change_timer_;
  Loop::Timer use_timer_;
};

}  // namespace lrufs::cache
