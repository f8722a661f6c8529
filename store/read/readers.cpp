#include "store/read/readers.h"

#include <absl/container/inlined_vector.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>

namespace lrufs::store {
namespace {

constexpr int kReaderThreads = 6;

// The chunks that take about a batch's bytes. Their sizes are unknown, so it doubles their number.
// Where the log has a gap, one doubling can go from no bytes to very many.
SequenceRange chunks_of(const ReadAhead::Batch& batch, const Database& database) {
  constexpr std::uint64_t kSmallChunk = 256;
  const std::uint64_t most_bytes = batch.bytes + batch.bytes / 16;  // with their headers
  const std::uint64_t fewest = batch.bytes / kBlockSize;
  SequenceRange best{batch.first, batch.first};
  std::uint64_t best_size = 0;
  for (std::uint64_t count = fewest; count <= batch.bytes / kSmallChunk && best_size < batch.bytes;
       count *= 2) {
    const SequenceRange chunks{batch.first, batch.first + count - 1};
    const std::uint64_t size = database.size_of(chunks);
    if (count > fewest && size > most_bytes) break;
    if (size > best_size) std::tie(best, best_size) = std::pair(chunks, size);
  }
  return best;
}

// Where a read is in the chunk log. Blocks that were edited lie far ahead, and do not count.
std::optional<SequenceRange> place_of(std::span<const Extent> extents) {
  constexpr Sequence kNear = 256;
  absl::InlinedVector<Sequence, 32> chunks;
  for (const Extent& extent : extents) {
    if (extent.has_chunk()) chunks.push_back(extent.sequence);
  }
  if (chunks.empty()) return std::nullopt;
  std::ranges::sort(chunks);
  return SequenceRange{chunks.front(),
                       *(std::ranges::upper_bound(chunks, chunks.front() + kNear) - 1)};
}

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
  const auto contents = answer(inode, read, Source::kMemory);
  if (contents) read.done(*contents);
  return contents.has_value();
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
  std::unique_lock lock(mutex_);
  while (!stopping_ || !waiting_.empty()) {
    if (!waiting_.empty()) {
      serve_next(lock);
    } else if (!batches_.empty()) {
      fetch_next(lock);
    } else {
      work_came_.wait(lock);
    }
  }
}

void Readers::serve_next(std::unique_lock<std::mutex>& lock) {
  const auto read = waiting_.begin();
  running_.splice(running_.end(), waiting_, read);
  lock.unlock();

  std::list<Read> ended;
  const auto serve = [&](const auto& request) {
    auto outcome = answer(read->inode, request);
    lock.lock();
    ended.splice(ended.end(), running_, read);
    lock.unlock();
    read_ended_.notify_all();
    if (!outcome) {
      spdlog::error("{}", outcome.error().message);
      if (outcome.error().code != kCorrupt) outcome.error().code = EIO;
    }
    request.done(outcome);
  };
  std::visit(serve, read->request);
  ended.clear();
  lock.lock();
}

void Readers::fetch_next(std::unique_lock<std::mutex>& lock) {
  const ReadAhead::Batch batch = batches_.front();
  batches_.pop_front();
  lock.unlock();
  const SequenceRange chunks = chunks_of(batch, database_);
  lock.lock();
  const auto fetch = fetching_.insert(fetching_.end(), chunks);
  const auto next = read_ahead_.on_sized(batch, chunks.last + 1);
  if (next) batches_.push_back(*next);
  lock.unlock();
  if (next) work_came_.notify_one();
  database_.prefetch(chunks);
  lock.lock();
  fetching_.erase(fetch);
  fetch_ended_.notify_all();
}

Result<> Readers::join_read_ahead(SequenceRange chunks, Source source) {
  std::unique_lock lock(mutex_);
  if (const auto batch = read_ahead_.on_read(chunks)) {
    batches_.push_back(*batch);
    lock.unlock();
    work_came_.notify_one();
    lock.lock();
  }
  while (
      std::ranges::any_of(fetching_, [&](SequenceRange each) { return each.overlaps(chunks); })) {
    if (source == Source::kMemory) return fail(EWOULDBLOCK);
    fetch_ended_.wait(lock);
  }
  return {};
}

Result<Readers::Contents> Readers::answer(InodeNumber inode, const ContentsRead& read,
                                          Source source) {
  absl::InlinedVector<Extent, 32> extents(read.changes.size());
  BlockId block{inode, read.offset / kBlockSize};
  if (!std::ranges::all_of(read.changes, &BlockChange::is_whole)) {
    const std::span all(extents.data(), extents.size());
    if (auto located = extent_index_.locate(block, all, source); !located)
      return fail(located.error());
    if (const auto place = place_of(all)) {
      if (auto ready = join_read_ahead(*place, source); !ready) return fail(ready.error());
    }
  }

  static const std::string zeros(kBlockSize, '\0');
  Contents contents;
  contents.pieces.reserve(extents.size());
  contents.blocks.reserve(extents.size());
  std::size_t skipped = read.offset % kBlockSize;
  for (std::size_t i = 0, left = read.length; left > 0; ++i, ++block.index, skipped = 0) {
    auto current = current_block(block, extents[i], read.changes[i], source);
    if (!current) return fail(current.error());
    const std::size_t wanted = std::min(kBlockSize - skipped, left);
    const auto bytes = current->view.substr(std::min(skipped, current->view.size()), wanted);
    if (!bytes.empty()) contents.pieces.push_back(bytes);
    if (bytes.size() < wanted) contents.pieces.emplace_back(zeros.data(), wanted - bytes.size());
    contents.blocks.push_back(std::move(*current));
    left -= wanted;
  }
  return contents;
}

Result<std::string> Readers::answer(InodeNumber inode, const AttachmentRead& /*read*/) const {
  std::string bytes;
  return database_.get({inode, kAttachmentPage}, bytes).map([&](bool present) {
    return present ? std::move(bytes) : std::string();
  });
}

Result<std::uint64_t> Readers::answer(InodeNumber inode, const SeekRead& read) const {
  return read.changes.find(extent_index_, inode, read.what).map([&](std::uint64_t block) {
    return block == read.changes.range().end ? read.size
                                             : std::max(block * kBlockSize, read.offset);
  });
}

Result<SharedBytes> Readers::current_block(BlockId block, Extent extent, const BlockChange& change,
                                           Source source) const {
  if (change.is_whole()) return SharedBytes{change.bytes()};
  return stored_block(block, extent, source).map([&](SharedBytes stored) {
    if (change.is_none()) return stored;
    const auto changed = std::make_shared<std::string>(stored.view);
    change.apply_to(*changed);
    return SharedBytes{*changed, changed};
  });
}

Result<SharedBytes> Readers::stored_block(BlockId block, Extent extent, Source source) const {
  while (true) {
    auto bytes = read_block(database_, block, extent, source);
    if (bytes || source == Source::kMemory) return bytes;
    // An earlier transaction may have replaced the chunk meanwhile, and the cleaner deleted it.
    const Extent tried = extent;
    if (auto located = extent_index_.locate(block, {&extent, 1}); !located)
      return fail(located.error());
    if (extent == tried) return bytes;
  }
}

}  // namespace lrufs::store
