#pragma once

#include <absl/functional/function_ref.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "store/read/block_change.h"
#include "store/read/extent_index.h"
#include "store/read/hole_map.h"
#include "store/read/read_ahead.h"
#include "store/store.h"

namespace lrufs::store {

struct ContentsRead {
  std::uint64_t offset = 0;
  std::size_t length = 0;
  // For each block that it touches, the changes that may not have been written yet.
  std::vector<BlockChange> changes;
  Store::ReadDone done;
};

struct AttachmentRead {
  Store::ReadDone done;
};

struct SeekRead {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Seek what{};
  HoleMap changes;
  Store::SeekDone done;
};

struct Read {
  InodeNumber inode{};
  // The transaction that was open. The read must not see what was added to it afterwards.
  std::uint64_t transaction = 0;
  std::variant<ContentsRead, AttachmentRead, SeekRead> request;
};

// Answers reads: at once if memory has all the bytes, or else on threads that wait for the disk.
// Those threads also read ahead, so that memory has the bytes of the next reads.
class Readers {
 public:
  Readers(const Database& database, const ExtentIndex& extent_index);
  // Answers the reads that are left.
  ~Readers();

  // One thread calls these two.
  void start(Read read);
  // False, and no answer, unless memory has all the bytes.
  bool answer_from_memory(InodeNumber inode, const ContentsRead& read);
  // Waits for the reads that came before a transaction, of the files that it changes.
  void wait_for_reads_before(std::uint64_t transaction,
                             absl::FunctionRef<bool(InodeNumber)> changes);

 private:
  struct Buffers {
    ChunkBuffer chunk;
    std::string block;
    std::string answer;
  };

  void run();
  // Each takes the lock held, and lets go of it while it works.
  void serve_next(std::unique_lock<std::mutex>& lock, Buffers& buffers);
  void fetch_next(std::unique_lock<std::mutex>& lock);
  void read_ahead_of(std::span<const Extent> extents);

  Result<std::string_view> answer(InodeNumber inode, const ContentsRead& read, Buffers& buffers,
                                  Source source = Source::kMemoryOrDisk);
  Result<std::string_view> answer(InodeNumber inode, const AttachmentRead& read,
                                  Buffers& buffers) const;
  Result<std::uint64_t> answer(InodeNumber inode, const SeekRead& read, Buffers& buffers) const;
  Result<std::string_view> stored_block(BlockId block, Extent extent, ChunkBuffer& buffer,
                                        Source source) const;

  const Database& database_;
  const ExtentIndex& extent_index_;
  Buffers callers_buffers_;

  std::mutex mutex_;
  std::condition_variable work_came_;
  std::condition_variable read_ended_;
  std::list<Read> waiting_;
  std::list<Read> running_;
  ReadAhead read_ahead_;
  std::deque<ReadAhead::Batch> batches_;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace lrufs::store
