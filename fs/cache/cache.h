#pragma once

#include <memory>

#include "fs/cache/config.h"
#include "fs/cache/evict/evictor.h"
#include "fs/cache/file/file_io.h"
#include "fs/cache/file/file_ops.h"
#include "fs/cache/names/name_ops.h"
#include "fs/cache/persist/settings.h"
#include "fs/cache/tree/kernel_cache.h"
#include "fs/util/event_loop.h"
#include "store/store.h"

namespace lrufs::cache {

class Sharing;

// Makes the parts of a cache and joins them. Each part uses only those declared before it.
//
// One thread owns them all, so none has a lock. That thread serves requests, calls `end_turn` after
// each, and runs the `loop` in between. Other threads reach the cache through `loop.post` alone.
class Cache {
 public:
  // Opens the store, loads it, and evicts until the limits hold.
  static Result<std::unique_ptr<Cache>> open(const Config& config, Kernel& kernel);
  ~Cache();

  void end_turn() { journal.commit_if_due(); }
  // Remembers new limits, and dooms entries past the entry limit. Nothing leaves until the evictor
  // next settles.
  void set_limits(const policy::Limits& limits);
  // Answers whatever still waits, and closes the store.
  Result<> close(Ending ending);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Timestamp opened_at() const { return opened_at_; }

 private:
  struct Base;
  Cache(Config config, Kernel& kernel, std::unique_ptr<Base> base, Settings settings,
        policy::Rules rules);
  Result<> load();

  Config config_;
  Settings settings_;
  Timestamp opened_at_;
  std::unique_ptr<Base> base_;

 public:
  Kernel& kernel;
  Loop& loop;
  store::Store& store;
  NodeEvents events;
  Processes processes;
  Meter meter;
  History history;
  Fillers fillers;
  Journal journal;
  Tree tree;
  Ledger ledger;
  Ties ties;
  Grouper grouper;
  Remover remover;
  Evictor evictor;
  Names names;
  Contents contents;
  Turns turns;
  Closers closers;
  Files files;
  std::unique_ptr<Sharing> sharing;  // null without a shared tier
};

}  // namespace lrufs::cache
