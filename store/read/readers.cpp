#include "store/read/readers.h"

#include <absl/container/inlined_vector.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>

namespace lrufs::store {
namespace {

constexpr int kReaderThreads = 4;

}  // namespace

Readers::Readers(const Database& database, const ExtentIndex& extent_index)
    : database_(database), extent_index_(extent_index) {
  for (int i = 0; i < kReaderThreads; ++i) threads_.emplace_back([this] { run(); });
}

Readers::~Readers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_came_.notify_all();
}

void Readers::start(Read read) {
  const auto* contents = std::get_if<ContentsRead>(&read.request);
  if (contents != nullptr && answer_from_memory(read.inode, *contents)) return;
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(read));
  }
  work_came_.notify_one();
}

bool Readers::answer_from_memory(InodeNumber inode, const ContentsRead& read) {
  // `done` may start another read, which must not overwrite this one's bytes.
  Buffers buffers = std::move(callers_buffers_);
  const auto bytes = answer(inode, read, buffers, Source::kMemory);
  if (bytes) read.done(bytes);
  callers_buffers_ = std::move(buffers);
  return bytes.has_value();
}

void Readers::wait_for_reads_before(std::uint64_t transaction,
                                    absl::FunctionRef<bool(InodeNumber)> changes) {
  const auto is_earlier = [&](const Read& read) {
    return read.transaction <= transaction && changes(read.inode);
  };
  std::unique_lock lock(mutex_);
  read_ended_.wait(lock, [&] {
    return std::ranges::none_of(waiting_, is_earlier) && std::ranges::none_of(running_, is_earlier);
  });
}

void Readers::run() {
  ::pthread_setname_np(::pthread_self(), "lrufs-read");
  Buffers buffers;
  std::unique_lock lock(mutex_);
  while (!stopping_ || !waiting_.empty()) {
    if (!waiting_.empty()) {
      serve_next(lock, buffers);
    } else if (!batches_.empty()) {
      fetch_next(lock);
    } else {
      work_came_.wait(lock);
    }
  }
}

void Readers::serve_next(std::unique_lock<std::mutex>& lock, Buffers& buffers) {
  const auto read = waiting_.begin();
  running_.splice(running_.end(), waiting_, read);
  lock.unlock();

  std::list<Read> ended;
  const auto serve = [&](const auto& request) {
    auto outcome = answer(read->inode, request, buffers);
    lock.lock();
    ended.splice(ended.end(), running_, read);
    lock.unlock();
    read_ended_.notify_all();
    if (!outcome) {
      spdlog::error("{}", outcome.error().message);
      if (outcome.error().code != kCorrupt) outcome.error().code = EIO;
    }
    request.done(std::move(outcome));
  };
  std::visit(serve, read->request);
  ended.clear();
  lock.lock();
}

void Readers::fetch_next(std::unique_lock<std::mutex>& lock) {
  const ReadAhead::Batch batch = batches_.front();
  batches_.pop_front();
  lock.unlock();
  const Sequence end = database_.prefetch(batch.first, batch.bytes);
  lock.lock();
  if (const auto next = read_ahead_.finish(batch, end)) batches_.push_back(*next);
}

void Readers::read_ahead_of(std::span<const Extent> extents) {
  if (extents.empty() || !extents.front().has_chunk() || !extents.back().has_chunk()) return;
  const Sequence last = extents.back().sequence;
  std::unique_lock lock(mutex_);
  const auto batch = read_ahead_.on_read({std::min(extents.front().sequence, last), last});
  if (!batch) return;
  batches_.push_back(*batch);
  lock.unlock();
  work_came_.notify_one();
}

Result<std::string_view> Readers::answer(InodeNumber inode, const ContentsRead& read,
                                         Buffers& buffers, Source source) {
  absl::InlinedVector<Extent, 32> extents(read.changes.size());
  BlockId block{inode, read.offset / kBlockSize};
  if (!std::ranges::all_of(read.changes, &BlockChange::is_whole)) {
    const auto located = extent_index_.locate(block, {extents.data(), extents.size()}, source);
    if (!located) return fail(located.error());
    read_ahead_of({extents.data(), extents.size()});
  }

  std::string& answer = buffers.answer;
  answer.clear();
  for (std::size_t i = 0; i < read.changes.size(); ++i, ++block.index) {
    const BlockChange& change = read.changes[i];
    std::string_view bytes = change.bytes();
    if (!change.is_whole()) {
      auto stored = stored_block(block, extents[i], buffers.chunk, source);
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

Result<std::string_view> Readers::answer(InodeNumber inode, const AttachmentRead& /*read*/,
                                         Buffers& buffers) const {
  return database_.get({inode, kAttachmentPage}, buffers.answer).map([&](bool present) {
    return present ? std::string_view(buffers.answer) : std::string_view();
  });
}

Result<std::uint64_t> Readers::answer(InodeNumber inode, const SeekRead& read,
                                      Buffers& /*buffers*/) const {
  return read.changes.find(extent_index_, inode, read.what).map([&](std::uint64_t block) {
    return block == read.changes.range().end ? read.size
                                             : std::max(block * kBlockSize, read.offset);
  });
}

Result<std::string_view> Readers::stored_block(BlockId block, Extent extent, ChunkBuffer& buffer,
                                               Source source) const {
  while (true) {
    auto bytes = read_block(database_, block, extent, buffer, source);
    if (bytes || source == Source::kMemory) return bytes;
    // An earlier transaction may have replaced the chunk meanwhile, and the cleaner deleted it.
    const Extent tried = extent;
    if (auto located = extent_index_.locate(block, {&extent, 1}); !located)
      return fail(located.error());
    if (extent == tried) return bytes;
  }
}

}  // namespace lrufs::store
