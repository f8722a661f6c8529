#pragma once

#include <absl/container/btree_map.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "store/disk/backpressure.h"
#include "store/disk/disk_space.h"
#include "store/disk/space_budget.h"
#include "store/disk/sync_marker.h"
#include "store/gc/live_chunks.h"
#include "store/read/extent_index.h"
#include "store/rocks/database.h"
#include "store/write/transaction.h"

namespace lrufs::store {

// Turns transactions into chunks and metadata, and decides when they are flushed. One thread calls
// it. After an error it must not be used again.
//
// When large unfinished files come in bulk, their chunks skip the write-ahead log, and are flushed
// soon after. Their metadata never skips it, so the loader can tell which files a crash cut short.
class LogWriter {
 public:
  using Clock = std::chrono::steady_clock;
  using Damaged = std::function<void(std::vector<InodeNumber>)>;

  LogWriter(Database& database, ExtentIndex& extent_index, LiveChunks& live_chunks,
            const SpaceBudget& budget, DiskSpace& disk, const Backpressure& backpressure,
            SyncMarker sync_marker, State state, Codec codec, Damaged damaged);

  Result<> write(const Transaction& transaction);
  // Moves all readable chunks out of a damaged range, and reports the owners of the others.
  Result<> relocate(SequenceRange range);

  // When `flush` must be called, for chunks that only memory holds.
  [[nodiscard]] std::optional<Clock::time_point> flush_deadline() const { return flush_deadline_; }
  // Starts a flush, or puts it off while the disk is full.
  Result<> flush();
  // Makes all that was written safe from a loss of power. False if the disk is too full for that.
  Result<bool> sync();
  // The same, and leaves nothing for the next mount to replay or verify.
  Result<> close();

 private:
  // The file that is being written.
  struct File {
    InodeNumber inode;
    Head head;
    Extent first_block;
    Database::Batch& chunks;
    absl::btree_map<std::uint64_t, Page> pages;  // those that change
    std::vector<BlockRange> erased;  // the pages that lie within these have no chunks left
  };

  Result<> write_file(InodeNumber inode, const FileChange& change, Database::Batch& chunks);
  Result<> drop_blocks(File& file, BlockRange range, const FileChange& change);
  Result<> write_block(File& file, std::uint64_t index, const BlockChange& change);
  void write_pages(File& file);
  Result<> write_record(File& file, const FileChange& change);
  Result<Extent*> extent_of(File& file, std::uint64_t index);
  void release(Extent& extent);
  Result<> submit();
  Result<> flush_if_due();
  Result<> flush_now(Database::Flush how);
  // False if they are stuck on a full disk. Waiting on would keep out the discards that make room.
  [[nodiscard]] bool await_fewer_flushes_than(int count) const;
  [[nodiscard]] bool await_free_buffer() const {
    return await_fewer_flushes_than(budget_.flushes_at_once());
  }

  Database& database_;
  ExtentIndex& extent_index_;
  LiveChunks& live_chunks_;
  const SpaceBudget& budget_;
  DiskSpace& disk_;
  const Backpressure& backpressure_;
  const SyncMarker sync_marker_;
  State state_;
  const Codec codec_;
  const Damaged damaged_;

  // What the current transaction comes to.
  Database::Batch logged_;
  Database::Batch unlogged_;
  std::vector<Extent> added_;
  LiveChunks::Removal released_;
  std::vector<ExtentIndex::HeadChange> heads_;
  std::vector<InodeNumber> lost_;

  std::uint64_t buffered_bytes_ = 0;  // of chunks, since they were last flushed
  std::uint64_t written_bytes_ = 0;   // by callers, in that time
  std::uint64_t cached_bytes_ = 0;    // of those, what the kernel has as pages of their files
  std::uint64_t log_bytes_ = 0;       // since the write-ahead log was last retired
  int log_files_ = 0;                 // likewise; each flush starts one
  Sequence unlogged_below_ = 0;       // no later chunk skipped the log
  std::optional<Clock::time_point> flush_deadline_;

  std::string block_;
  std::string packed_;
  std::string value_;
};

}  // namespace lrufs::store
