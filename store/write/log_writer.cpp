#include "store/write/log_writer.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "store/util/scheduling.h"

namespace lrufs::store {
namespace {

// With the flush itself, well inside the second after which a commit must outlive a kill.
constexpr std::chrono::milliseconds kLongestUnflushed{400};
constexpr int kMostLogFiles = 32;
// What a chunk takes in a write buffer beyond its own bytes.
constexpr std::uint64_t kBufferOverhead = 48;
// A table leaves the page cache only if the kernel has this much of it as pages of files.
constexpr std::uint64_t kLeastCachedPercent = 98;

// Repeats a read until it works or meets damage. Giving up sooner would lose a change.
template <typename Read>
auto retry_read(DiskSpace& disk, Read read) {
  auto outcome = read();
  while (!outcome && outcome.error().code != kCorrupt && disk.pause_after(outcome.error().code)) {
    outcome = read();
  }
  return outcome;
}

}  // namespace

LogWriter::LogWriter(Database& database, ExtentIndex& extent_index, LiveChunks& live_chunks,
                     const SpaceBudget& budget, DiskSpace& disk, const Backpressure& backpressure,
                     SyncMarker sync_marker, State state, Codec codec, Damaged damaged)
    : database_(database),
      extent_index_(extent_index),
      live_chunks_(live_chunks),
      budget_(budget),
      disk_(disk),
      backpressure_(backpressure),
      sync_marker_(std::move(sync_marker)),
      state_(state),
      codec_(codec),
      damaged_(std::move(damaged)),
      logged_(database),
      unlogged_(database) {}

Result<> LogWriter::write(const Transaction& transaction) {
  // In order of number, files that were made together lie together, and tend to die together.
  std::vector<std::pair<InodeNumber, const FileChange*>> files;
  files.reserve(transaction.files().size());
  for (const auto& [inode, change] : transaction.files()) files.emplace_back(inode, &change);
  std::ranges::sort(files);

  // Skipping the log calls for a flush, which a few bytes are not worth.
  const bool bulk =
      !transaction.will_be_synced && transaction.bulk_bytes() >= budget_.transaction() / 2;
  for (const auto& [inode, change] : files) {
    auto written = write_file(inode, *change, bulk && change->bulk ? unlogged_ : logged_);
    if (!written) return written;
  }
  written_bytes_ += transaction.written_bytes();
  cached_bytes_ += transaction.cached_bytes();
  if (transaction.settings) logged_.put(kSettingsKey, *transaction.settings);
  state_.last_commit = std::max(state_.last_commit, transaction.number);
  state_.next_inode = transaction.next_inode.value_or(state_.next_inode);
  return submit()
      .and_then([&] { return transaction.next_inode ? database_.sync_log() : Result<>{}; })
      .and_then([&] { return flush_if_due(); });
}

Result<> LogWriter::relocate(SequenceRange range) {
  const auto blocks = retry_read(disk_, [&] { return extent_index_.blocks_stored_in(range); });
  if (!blocks) return fail(blocks.error());
  Transaction moves;
  for (const BlockId block : *blocks) {
    moves.move(block);
    if (moves.size_estimate() < budget_.transaction()) continue;
    if (auto written = write(std::exchange(moves, {})); !written) return written;
  }
  return write(moves);
}

Result<> LogWriter::flush() {
  if (await_free_buffer()) return flush_now(Database::Flush::kStart);
  if (flush_deadline_) flush_deadline_ = Clock::now() + kLongestUnflushed;
  return {};
}

bool LogWriter::await_fewer_flushes_than(int count) const {
  while (database_.running_flushes() >= count) {
    if (backpressure_.is_set(Backpressure::kStalled)) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return true;
}

Result<> LogWriter::flush_now(Database::Flush how) {
  state_.next_sequence = LiveChunks::start_of_group_from(state_.next_sequence);
  // Otherwise a large file would take twice its size of the page cache.
  if (buffered_bytes_ > 0) {
    database_.drop_flushed_pages(100 * cached_bytes_ > kLeastCachedPercent * written_bytes_);
  }
  buffered_bytes_ = written_bytes_ = cached_bytes_ = 0;
  ++log_files_;
  flush_deadline_.reset();
  if (how == Database::Flush::kAwait) unlogged_below_ = 0;
  return database_.flush(Family::kChunks, how);
}

Result<bool> LogWriter::sync() {
  if (unlogged_below_ > live_chunks_.flushed_below()) {
    if (!await_free_buffer()) return false;
    if (auto begun = flush_now(Database::Flush::kStart); !begun) return fail(begun.error());
    if (!await_fewer_flushes_than(1)) return false;
    // There is nothing left to wait for, but this tells whether the flush failed.
    if (auto ended = flush_now(Database::Flush::kAwait); !ended) return fail(ended.error());
  }
  return database_.sync_log().map([&] {
    sync_marker_.record(state_.transactions);
    return true;
  });
}

Result<> LogWriter::close() {
  return flush_now(Database::Flush::kAwait)
      .and_then([&] {
        state_.flushed_below = state_.next_sequence;
        return submit();
      })
      .and_then([&] { return database_.flush(Family::kMetadata, Database::Flush::kAwait); })
      .map([&] { sync_marker_.record(state_.transactions); });
}

Result<> LogWriter::write_file(InodeNumber inode, const FileChange& change,
                               Database::Batch& chunks) {
  const Head before = extent_index_.head(inode);
  File file{inode, before, before.first_block(), chunks};
  for (const BlockRange range : change.dropped) {
    if (auto dropped = drop_blocks(file, range, change); !dropped) return dropped;
  }
  for (const auto& [index, block] : change.blocks) {
    if (auto written = write_block(file, index, block); !written) return written;
    yield_if_due();
  }
  write_pages(file);
  if (change.attachment) logged_.put_or_erase({inode, kAttachmentPage}, *change.attachment);
  if (auto written = write_record(file, change); !written) return written;
  file.head.set_first_block(file.first_block);
  if (file.head != before) heads_.emplace_back(inode, file.head);
  return {};
}

Result<> LogWriter::drop_blocks(File& file, BlockRange range, const FileChange& change) {
  if (range.contains(0)) release(file.first_block);
  if (!file.head.may_have_pages()) return {};
  if (range == kAllBlocks) file.head.set_paged(false);

  Key first{file.inode, range.first / kBlocksPerPage};  // moves on, so that a retry repeats nothing
  const Key end{file.inode, (range.end - 1) / kBlocksPerPage + 1};
  const auto drop = [&](const Key& key, std::string_view value) -> Result<> {
    const BlockRange blocks{*key.page * kBlocksPerPage, (*key.page + 1) * kBlocksPerPage};
    const auto covers = [&](BlockRange other) {
      return other.first <= blocks.first && blocks.end <= other.end;
    };
    if (std::ranges::any_of(file.erased, covers)) return {};
    const auto stored = parse_page(key.inode, value);
    if (!stored) return fail(stored.error());
    Page& page = file.pages.try_emplace(*key.page, *stored).first->second;
    for (std::uint64_t slot = 0; slot < kBlocksPerPage; ++slot) {
      if (range.contains(blocks.first + slot)) release(page[slot]);
    }
    // Memory could not hold all the pages of a very large file.
    const auto written = change.blocks.lower_bound(blocks.first);
    if (covers(range) && (written == change.blocks.end() || written->first >= blocks.end)) {
      file.pages.erase(*key.page);
      logged_.erase(key);
    }
    first.page = *key.page + 1;
    return {};
  };
  return retry_read(disk_, [&] { return database_.scan(Key(first), end, drop); }).map([&] {
    file.erased.push_back(range);
  });
}

Result<> LogWriter::write_block(File& file, std::uint64_t index, const BlockChange& change) {
  const auto found = extent_of(file, index);
  if (!found) return fail(found.error());
  Extent& extent = **found;
  const BlockId id{file.inode, index};

  std::string_view bytes = change.bytes();
  if (!change.is_whole()) {
    const auto old = retry_read(disk_, [&] { return read_block(database_, id, extent); });
    if (!old) {
      if (old.error().code != kCorrupt) return fail(old.error());
      spdlog::error("{}", old.error().message);
      release(extent);
      extent = kLostExtent;
      if (lost_.empty() || lost_.back() != file.inode) lost_.push_back(file.inode);
      return {};
    }
    block_ = old->view;
    change.apply_to(block_);
    bytes = block_;
  }

  release(extent);
  if (bytes.empty()) return {};
  const EncodedChunk chunk = encode_chunk(id, bytes, codec_, packed_);
  extent = {state_.next_sequence++,
            static_cast<std::uint32_t>(chunk.header.size() + chunk.payload.size())};
  file.chunks.put_chunk(extent.sequence, chunk);
  added_.push_back(extent);
  buffered_bytes_ += extent.size + kBufferOverhead;
  return {};
}

void LogWriter::write_pages(File& file) {
  for (const auto& [number, page] : file.pages) {
    const std::string value = encode_page(page);
    logged_.put_or_erase({file.inode, number}, value);
    if (!value.empty()) file.head.set_paged(true);
  }
}

Result<> LogWriter::write_record(File& file, const FileChange& change) {
  const Key key{file.inode};
  if (change.record_change == FileChange::Record::kErased) {
    logged_.erase(key);
    file.head.set_orphan(true);
    return {};
  }

  std::string_view record = change.record;
  if (change.record_change == FileChange::Record::kUnchanged) {
    if (file.head.is_orphan() || file.first_block == file.head.first_block()) return {};
    // The stored record has to follow the first block to its new place.
    const auto present = retry_read(disk_, [&] { return database_.get(key, block_); });
    if (!present) return fail(present.error());
    file.head.set_orphan(!*present);
    if (!*present) return {};
    const auto stored = decode_record_value(block_);
    if (!stored) return fail(kCorrupt, "a record is malformed");
    record = stored->record;
  }
  encode_record_value({file.first_block, record}, value_);
  logged_.put(key, value_);
  file.head.set_orphan(false);
  return {};
}

Result<Extent*> LogWriter::extent_of(File& file, std::uint64_t index) {
  if (index == 0) return &file.first_block;
  const auto [at, added] = file.pages.try_emplace(index / kBlocksPerPage);
  if (added && file.head.may_have_pages()) {
    const auto stored =
        retry_read(disk_, [&] { return extent_index_.page(file.inode, index / kBlocksPerPage); });
    if (!stored) return fail(stored.error());
    at->second = *stored;
  }
  return &at->second[index % kBlocksPerPage];
}

void LogWriter::release(Extent& extent) {
  if (extent.has_chunk()) released_.add(extent);
  extent = {};
}

Result<> LogWriter::submit() {
  if (unlogged_.size() > 0) {
    unlogged_below_ = state_.next_sequence;
    if (!flush_deadline_) flush_deadline_ = Clock::now() + kLongestUnflushed;
  }
  state_.flushed_below = std::max(state_.flushed_below, live_chunks_.flushed_below());
  ++state_.transactions;
  logged_.put(kStateKey, encode_state(state_));
  log_bytes_ += logged_.size();

  live_chunks_.add(std::exchange(added_, {}));
  auto written = database_.write(unlogged_, Database::Logging::kUnlogged).and_then([&] {
    return database_.write(logged_, Database::Logging::kLogged);
  });
  if (!written) return written;
  extent_index_.publish(std::exchange(heads_, {}));
  live_chunks_.remove(std::exchange(released_, {}));
  if (!lost_.empty() && damaged_) damaged_(lost_);
  lost_.clear();
  yield_if_due();
  return {};
}

Result<> LogWriter::flush_if_due() {
  // A file of the write-ahead log goes once both families have flushed what it holds.
  const bool retire_log = log_bytes_ >= budget_.segment() || log_files_ >= kMostLogFiles;
  const bool overdue = flush_deadline_ && Clock::now() >= *flush_deadline_;
  if (!retire_log && !overdue && buffered_bytes_ < budget_.segment()) return {};
  if (!await_free_buffer()) return {};
  auto flushed = flush_now(Database::Flush::kStart);
  if (!flushed || !retire_log) return flushed;
  log_bytes_ = 0;
  log_files_ = 0;
  return database_.flush(Family::kMetadata, Database::Flush::kStart);
}

}  // namespace lrufs::store
