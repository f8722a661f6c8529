#include "store/read/readers.h"

#include <absl/container/inlined_vector.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>

namespace lrufs::store {
namespace {

constexpr int kReaderThreads = 4;

}  // namespace

Readers::Readers(const Database& database, const Contents& contents)
    : database_(database), contents_(contents) {
  for (int i = 0; i < kReaderThreads; ++i) threads_.emplace_back([this] { run(); });
}

Readers::~Readers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  read_came_.notify_all();
}

void Readers::start(Read read) {
  if (std::ranges::all_of(read.changes, &BlockChange::is_whole)) {
    // `done` may start another read, which must not overwrite this one's bytes.
    Buffers buffers = std::move(callers_buffers_);
    read.done(assemble(read, buffers));
    callers_buffers_ = std::move(buffers);
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(read));
  }
  read_came_.notify_one();
}

void Readers::wait_for_reads_before(const Transaction& transaction) {
  const auto is_earlier = [&](const Read& read) {
    return read.transaction <= transaction.number && transaction.changes_contents_of(read.inode);
  };
  std::unique_lock lock(mutex_);
  read_ended_.wait(lock, [&] {
    return std::ranges::none_of(waiting_, is_earlier) && std::ranges::none_of(running_, is_earlier);
  });
}

void Readers::run() {
  ::pthread_setname_np(::pthread_self(), "lrufs-read");
  Buffers buffers;
  while (true) {
    std::unique_lock lock(mutex_);
    read_came_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const auto read = waiting_.begin();
    running_.splice(running_.end(), waiting_, read);
    lock.unlock();

    auto bytes = assemble(*read, buffers);
    if (!bytes) {
      spdlog::error("{}", bytes.error().message);
      bytes.error().code = EIO;
    }
    std::list<Read> ended;
    lock.lock();
    ended.splice(ended.end(), running_, read);
    lock.unlock();
    read_ended_.notify_all();
    read->done(std::move(bytes));
  }
}

Result<std::string_view> Readers::assemble(const Read& read, Buffers& buffers) const {
  absl::InlinedVector<Extent, 32> extents(read.changes.size());
  BlockId block = read.first_block();
  if (!std::ranges::all_of(read.changes, &BlockChange::is_whole)) {
    const auto located = contents_.locate(block, {extents.data(), extents.size()});
    if (!located) return fail(located.error());
  }

  std::string& answer = buffers.answer;
  answer.clear();
  for (std::size_t i = 0; i < read.changes.size(); ++i, ++block.index) {
    const BlockChange& change = read.changes[i];
    std::string_view bytes = change.bytes();
    if (!change.is_whole()) {
      auto stored = stored_block(block, extents[i], buffers.chunk);
      if (!stored) return stored;
      bytes = *stored;
      if (!change.is_none()) {
        buffers.block = bytes;
        change.apply_to(buffers.block);
        bytes = buffers.block;
      }
    }
    const std::size_t skipped = i == 0 ? read.offset % kBlockSize : 0;
    const std::size_t wanted = std::min(kBlockSize - skipped, read.length - answer.size());
    bytes = bytes.substr(std::min(skipped, bytes.size()), wanted);
    if (bytes.size() == read.length) return bytes;
    answer.append(bytes).append(wanted - bytes.size(), '\0');
  }
  return answer;
}

Result<std::string_view> Readers::stored_block(BlockId block, Extent extent,
                                               ChunkBuffer& buffer) const {
  while (true) {
    auto bytes = read_block(database_, block, extent, buffer);
    if (bytes) return bytes;
    // An earlier transaction may have replaced the chunk meanwhile, and the cleaner deleted it.
    const Extent tried = extent;
    if (!contents_.locate(block, {&extent, 1}) || extent == tried) return bytes;
  }
}

}  // namespace lrufs::store
