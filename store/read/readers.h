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
  Store::AttachmentDone done;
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
  // The answer to a read of contents. The pieces lie in the blocks, wherever those are.
  struct Contents {
    std::vector<std::string_view> pieces;
    std::vector<SharedBytes> blocks;

    // NOLINTNEXTLINE(google-explicit-constructor)
    operator Pieces() const { return pieces; }
  };

  void run();
  // Each takes the lock held, and lets go of it while it works.
  void serve_next(std::unique_lock<std::mutex>& lock);
  void fetch_next(std::unique_lock<std::mutex>& lock);
  // Starts any batch that a read of these chunks makes due, and waits for those that are fetching
  // them. For `Source::kMemory` it fails rather than wait.
  Result<> join_read_ahead(SequenceRange chunks, Source source);

  Result<Contents> answer(InodeNumber inode, const ContentsRead& read,
                          Source source = Source::kMemoryOrDisk);
  [[nodiscard]] Result<std::string> answer(InodeNumber inode, const AttachmentRead& read) const;
  [[nodiscard]] Result<std::uint64_t> answer(InodeNumber inode, const SeekRead& read) const;
  [[nodiscard]] Result<SharedBytes> current_block(BlockId block, Extent extent,
                                                  const BlockChange& change, Source source) const;
  [[nodiscard]] Result<SharedBytes> stored_block(BlockId block, Extent extent, Source source) const;

  const Database& database_;
  const ExtentIndex& extent_index_;

  std::mutex mutex_;
  std::condition_variable work_came_;
  std::condition_variable read_ended_;
  std::condition_variable fetch_ended_;
  std::list<Read> waiting_;
  std::list<Read> running_;
  ReadAhead read_ahead_;
  std::deque<ReadAhead::Batch> batches_;
  std::list<SequenceRange> fetching_;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace lrufs::store
