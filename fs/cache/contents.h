#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "fs/cache/caller.h"
#include "fs/cache/evictor.h"
#include "fs/cache/kernel.h"
#include "fs/cache/ledger.h"
#include "fs/cache/open_file.h"
#include "fs/cache/processes.h"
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
  // Waits in line while the store is behind.
  void write(Handle& handle, const Caller& caller, std::uint64_t offset, std::string_view bytes,
             Done done);
  Result<> resize(Node& node, std::uint64_t size);
  // `mode` holds the flags of fallocate(2).
  Result<> allocate(Node& node, int mode, std::uint64_t offset, std::uint64_t length);
  // Drops the old value, and begins a new one.
  void begin(Node& node);

  // Counts what was written, and evicts to make room for it. If there is none, an unfinished file
  // is removed, and a finished one is cut back to what was counted before.
  Result<> count(Node& node);
  // Whether `count` would find room.
  [[nodiscard]] bool has_room_to_count(const Node& node) const;

  // The store's room has changed.
  void resume_writes();
  void cancel_writes();

 private:
  struct WaitingWrite {
    Handle* handle = nullptr;  // the kernel releases no handle with a write under way
    Caller caller;
    std::uint64_t offset = 0;
    std::string bytes;
    Done done;
  };

  Result<> write_now(Handle& handle, const Caller& caller, std::uint64_t offset,
                     std::string_view bytes, store::Room room);
  void note_writer(Handle& handle, const Caller& caller);
  Result<> check_growth(Node& node, std::uint64_t size);
  Result<> grow(Node& node, std::uint64_t size);
  void shrink(Node& node, std::uint64_t size);
  void modified(Node& node);
  void settle_for(Node& node);
  tl::unexpected<Error> reject(Node& node, int code, const std::string& reason);

  Parts parts_;
  std::deque<WaitingWrite> waiting_;
};

}  // namespace lrufs::cache
