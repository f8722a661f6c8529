#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "store/read/extent_index.h"
#include "store/store.h"
#include "store/write/transaction.h"

namespace lrufs::store {

struct Read {
  InodeNumber inode{};
  std::uint64_t offset = 0;
  std::size_t length = 0;
  // For each block that it touches, the changes that may not have been written yet.
  std::vector<BlockChange> changes;
  // The transaction that was open. The read must not see what was added to it afterwards.
  std::uint64_t transaction = 0;
  Store::ReadDone done;

  [[nodiscard]] BlockId first_block() const { return {inode, offset / kBlockSize}; }
};

// Answers reads: at once if memory has all the bytes, or else on threads that wait for the disk.
class Readers {
 public:
  Readers(const Database& database, const Contents& contents);
  // Answers the reads that are left.
  ~Readers();

  // One thread calls this.
  void start(Read read);
  // Waits for the reads that came before this transaction's changes to their files.
  void wait_for_reads_before(const Transaction& transaction);

 private:
  struct Buffers {
    ChunkBuffer chunk;
    std::string block;
    std::string answer;
  };

  void run();
  Result<std::string_view> assemble(const Read& read, Buffers& buffers) const;
  Result<std::string_view> stored_block(BlockId block, Extent extent, ChunkBuffer& buffer) const;

  const Database& database_;
  const Contents& contents_;
  Buffers callers_buffers_;

  std::mutex mutex_;
  std::condition_variable read_came_;
  std::condition_variable read_ended_;
  std::list<Read> waiting_;
  std::list<Read> running_;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace lrufs::store
