#pragma once

#include "fs/cache/entry/accounts.h"
#include "fs/cache/evict/marks.h"
#include "fs/cache/tree/dirty_nodes.h"
#include "fs/util/event_loop.h"
#include "store/store.h"

namespace lrufs::cache {

// Carries changes to nodes into the store, in batches.
//
// Invariant: a commit holds every change made so far, and happens only between operations. So what
// survives a crash is a state that the cache was really in. Uses alone may lag by a few seconds.
class MetadataWriter {
 public:
  struct Deps {
    store::Store& store;
    EventLoop& loop;
    Tree& tree;
    DirtyNodes& dirty;
    const ProcessTable& table;
    const Marks& marks;
  };

  explicit MetadataWriter(const Deps& deps);

  // Call between operations. What is not due yet follows by itself.
  void commit_if_due();
  void commit();
  void sync(store::Store::SyncDone done);
  // Leaves nothing behind, uses included.
  void commit_all();
  // Writes a record even of a node that a crash would remove.
  void put(Node& node);

 private:
  void write_changes();
  void write_some_uses();
  void write(Node& node);
  void describe(const Node& node);
  void describe(const Directory& folder);

  Deps deps_;
  std::size_t uses_due_ = 0;   // how many at the front of the list have waited their time
  store::InodeRecord record_;  // reused, to save allocations
  EventLoop::Timer change_timer_;
  EventLoop::Timer use_timer_;
};

}  // namespace lrufs::cache
