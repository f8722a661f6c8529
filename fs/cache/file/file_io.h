#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "fs/cache/entry/entries.h"
#include "fs/cache/evict/evictor.h"
#include "fs/cache/file/open_file.h"
#include "fs/cache/tree/caller.h"
#include "fs/cache/tree/kernel_cache.h"
#include "fs/util/processes.h"
#include "store/store.h"

namespace lrufs::cache {

// The bytes of open files: reading and changing them, and what the limits say to that.
class Contents {
 public:
  struct Parts {
    store::Store& store;
    Loop& loop;
    Kernel& kernel;
    Journal& journal;
    Ledger& ledger;
    Evictor& evictor;
    Remover& remover;
    Meter& meter;
    Processes& processes;
  };

  explicit Contents(const Parts& parts) : parts_(parts) {}

  // Gives fewer bytes only at the end of the file.
  void read(Node& node, std::uint64_t offset, std::size_t length, store::Store::ReadDone done);
  // Runs `change` now or, while the store is behind, after those that wait already. It is given
  // an error if the cache closes first.
  void in_turn(Done change);
  // Takes its turn by itself.
  void write(Handle& handle, const Caller& caller, std::uint64_t offset, std::string_view bytes,
             Done done);
  Result<> resize(Node& node, std::uint64_t size);
  // `mode` holds the flags of fallocate(2).
  Result<> allocate(Handle& handle, int mode, std::uint64_t offset, std::uint64_t length);
  // Drops the old value, and begins a new one.
  void begin(Node& node);

  // Counts what was written, and evicts to make room for it. Entries opened since the writes may
  // leave none. An unfinished file is then removed. A finished one is counted all the same, since
  // bytes that it took cannot be taken back, and the limit holds again when those entries close.
  Result<> count(Node& node);

  // The store's room has changed.
  void resume_writes();
  void cancel_writes();

 private:
  bool must_wait();
  Result<> write_now(Handle& handle, const Caller& caller, std::uint64_t offset,
                     std::string_view bytes);
  void note_writer(Handle& handle, const Caller& caller);
  Result<> check_growth(Node& node, std::uint64_t size);
  Result<> grow(Node& node, std::uint64_t size);
  void shrink(Node& node, std::uint64_t size);
  void modified(Node& node);
  void settle_for(Node& node);
  tl::unexpected<Error> reject(Node& node, Cause cause, const std::string& reason);

  Parts parts_;
  std::deque<Done> waiting_;
};

}  // namespace lrufs::cache
