#include "store/write/transaction.h"

#include <algorithm>

#include "store/util/pages.h"

namespace lrufs::store {
namespace {

// A hash table may be less than half full.
constexpr std::uint64_t kFileSize = sizeof(Transaction::Files::value_type) * 5 / 2;
// What a tree's entry and its allocations take.
constexpr std::uint64_t kEntrySize = 128;
// What an allocation takes beyond its bytes.
constexpr std::uint64_t kAllocationSize = 32;
// An index that is replaced by a rename must come out of a crash as the old one or the new one, so
// small files never skip the write-ahead log.
constexpr std::uint64_t kLargestSmallFile = 256 * kKiB;

}  // namespace

bool FileChange::drops(std::uint64_t index) const {
  return std::ranges::any_of(dropped, [&](BlockRange range) { return range.contains(index); });
}

void FileChange::overlay(std::uint64_t first, std::span<BlockChange> changes) const {
  std::uint64_t index = first;
  for (BlockChange& target : changes) {
    if (drops(index)) target.clear();
    if (const auto at = blocks.find(index); at != blocks.end()) target.add(at->second);
    ++index;
  }
}

void FileChange::overlay(HoleMap& holes) const {
  using enum HoleMap::Kind;
  for (const BlockRange range : dropped) holes.set(range, kHole);
  for (const auto& [index, block] : blocks) {
    if (block.adds_bytes()) {
      holes.set({index, index + 1}, kData);
    } else if (block.is_whole()) {
      holes.set({index, index + 1}, kHole);
    }
  }
}

void Transaction::put(const InodeRecord& record) {
  FileChange& change = file(record.number);
  change.record_change = FileChange::Record::kPut;
  const std::size_t had = change.record.capacity();
  encode_record(record, change.record);
  size_estimate_ += change.record.capacity() - had + kAllocationSize;
}

void Transaction::erase(InodeNumber inode) {
  file(inode).record_change = FileChange::Record::kErased;
}

void Transaction::put_attachment(InodeNumber inode, std::string_view bytes) {
  file(inode).attachment = std::make_unique<std::string>(bytes);
  size_estimate_ += kEntrySize + bytes.size();
}

void Transaction::write(InodeNumber inode, std::uint64_t offset, std::string_view bytes,
                        Stage stage) {
  FileChange& change = file(inode);
  written_bytes_ += bytes.size();
  if (stage == Stage::kUnfinished && offset + bytes.size() > kLargestSmallFile) {
    change.bulk = true;
    bulk_bytes_ += bytes.size();
  }
  while (!bytes.empty()) {
    const std::size_t within = offset % kBlockSize;
    const std::string_view part = bytes.substr(0, kBlockSize - within);
    BlockChange& target = block(change, offset / kBlockSize, part.size());
    const std::size_t had = target.bytes().size();
    const std::size_t gap = target.is_whole() && within > had ? within - had : 0;
    size_estimate_ += gap + part.size();
    target.write(within, part);
    offset += part.size();
    bytes.remove_prefix(part.size());
  }
}

// The kernel has only the pages that one write filled, so it asks for the end of most files. That
// should not take a trip to the disk for each small file, so the start of a file does not count.
void Transaction::note_cached(std::uint64_t offset, std::size_t length) {
  constexpr std::uint64_t kLeastOffset = 4 * kMiB;
  const ByteRange cached = whole_pages({std::max(offset, kLeastOffset), offset + length});
  cached_bytes_ += cached.end - cached.first;
}

void Transaction::zero(InodeNumber inode, std::uint64_t offset, std::uint64_t end) {
  FileChange& change = file(inode);
  const BlockRange whole{blocks_up_to(offset), end / kBlockSize};
  if (whole.first > whole.end) return zero_part(change, offset, end);
  zero_part(change, offset, whole.first * kBlockSize);
  drop(change, whole);
  zero_part(change, whole.end * kBlockSize, end);
}

void Transaction::truncate(InodeNumber inode, std::uint64_t offset) {
  FileChange& change = file(inode);
  zero_part(change, offset, blocks_up_to(offset) * kBlockSize);
  drop(change, {blocks_up_to(offset), kEndBlock});
}

void Transaction::move(BlockId block) {
  this->block(file(block.inode), block.index, 0);
}

const FileChange* Transaction::change_of(InodeNumber inode) const {
  const auto found = files_.find(inode);
  return found != files_.end() ? &found->second : nullptr;
}

FileChange& Transaction::file(InodeNumber inode) {
  const auto [at, added] = files_.try_emplace(inode);
  if (added) size_estimate_ += kFileSize;
  return at->second;
}

BlockChange& Transaction::block(FileChange& change, std::uint64_t index,
                                std::size_t bytes_changed) {
  const auto [at, added] = change.blocks.try_emplace(index);
  BlockChange& target = at->second;
  if (added && change.drops(index)) target.clear();
  // However small the edit, the whole block will be stored again.
  if (added && !target.is_whole()) size_estimate_ += kBlockSize - bytes_changed;
  if (added || !target.is_whole()) size_estimate_ += kEntrySize;
  return target;
}

void Transaction::zero_part(FileChange& change, std::uint64_t offset, std::uint64_t end) {
  if (offset < end) block(change, offset / kBlockSize, 0).zero(offset % kBlockSize, end - offset);
}

void Transaction::drop(FileChange& change, BlockRange range) {
  if (range.first == range.end) return;
  change.blocks.erase(change.blocks.lower_bound(range.first), change.blocks.lower_bound(range.end));
  if (range == kAllBlocks) change.dropped.clear();
  // Ranges are searched one by one, so a transaction should not gather many.
  if (!change.dropped.empty()) size_estimate_ += 4 * kKiB;
  change.dropped.push_back(range);
}

}  // namespace lrufs::store
