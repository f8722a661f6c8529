#include "store/write/transaction.h"

#include <algorithm>

namespace lrufs::store {
namespace {

// What a map's entry and its allocations weigh.
constexpr std::uint64_t kEntryWeight = 128;
// An index that is replaced by a rename must come out of a crash as the old one or the new one, so
// small files never skip the write-ahead log.
constexpr std::uint64_t kLargestSmallFile = 256 * kKiB;

void write_into(std::string& block, std::size_t offset, std::string_view bytes) {
  if (block.size() < offset) block.resize(offset);
  block.replace(offset, bytes.size(), bytes);
}

// Zeros at the end are not stored, so a file never takes more than its size.
void zero_in(std::string& block, std::size_t offset, std::size_t length) {
  if (offset + length < block.size()) {
    block.replace(offset, length, length, '\0');
  } else if (offset < block.size()) {
    block.resize(offset);
  }
}

std::uint64_t blocks_up_to(std::uint64_t offset) {
  return offset / kBlockSize + (offset % kBlockSize != 0 ? 1 : 0);
}

}  // namespace

void BlockChange::clear() {
  whole_ = true;
  bytes_.clear();
  edits_.clear();
}

void BlockChange::write(std::size_t offset, std::string_view bytes) {
  if (bytes.size() == kBlockSize) clear();
  if (whole_) {
    write_into(bytes_, offset, bytes);
  } else if (!edits_.empty() && edits_.back().zeros == 0 &&
             edits_.back().offset + edits_.back().bytes.size() == offset) {
    std::string& joined = edits_.back().bytes.append(bytes);
    if (joined.size() < kBlockSize) return;
    bytes_ = std::move(joined);
    whole_ = true;
    edits_.clear();
  } else {
    edits_.push_back({offset, 0, std::string(bytes)});
  }
}

void BlockChange::zero(std::size_t offset, std::size_t length) {
  if (whole_) {
    zero_in(bytes_, offset, length);
  } else {
    edits_.push_back({offset, length, {}});
  }
}

void BlockChange::add(const BlockChange& later) {
  if (later.whole_) {
    *this = later;
  } else if (whole_) {
    later.apply_to(bytes_);
  } else {
    edits_.insert(edits_.end(), later.edits_.begin(), later.edits_.end());
  }
}

void BlockChange::apply_to(std::string& block) const {
  for (const Edit& edit : edits_) {
    if (edit.zeros > 0) {
      zero_in(block, edit.offset, edit.zeros);
    } else {
      write_into(block, edit.offset, edit.bytes);
    }
  }
}

bool FileChange::drops(std::uint64_t index) const {
  return std::ranges::any_of(dropped, [&](BlockRange range) { return range.contains(index); });
}

void Transaction::put(const InodeRecord& record) {
  FileChange& change = file(record.number);
  change.record_change = FileChange::Record::kPut;
  encode_record(record, change.record);
  weight_ += change.record.size();
}

void Transaction::erase(InodeNumber inode) {
  file(inode).record_change = FileChange::Record::kErased;
}

void Transaction::write(InodeNumber inode, std::uint64_t offset, std::string_view bytes,
                        Stage stage) {
  FileChange& change = file(inode);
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
    weight_ += gap + part.size();
    target.write(within, part);
    offset += part.size();
    bytes.remove_prefix(part.size());
  }
}

void Transaction::zero(InodeNumber inode, std::uint64_t offset, std::uint64_t end) {
  FileChange& change = file(inode);
  const BlockRange whole{blocks_up_to(offset), end / kBlockSize};
  if (whole.first > whole.end) return zero_part(change, offset, end);
  zero_part(change, offset, whole.first * kBlockSize);
  drop(change, whole);
  zero_part(change, whole.end * kBlockSize, end);
}

void Transaction::cut(InodeNumber inode, std::uint64_t offset) {
  FileChange& change = file(inode);
  zero_part(change, offset, blocks_up_to(offset) * kBlockSize);
  drop(change, {blocks_up_to(offset), kEndBlock});
}

void Transaction::move(BlockId block) {
  this->block(file(block.inode), block.index, 0);
}

void Transaction::lay_over(BlockId first, std::span<BlockChange> blocks) const {
  const auto found = files_.find(first.inode);
  if (found == files_.end()) return;
  const FileChange& change = found->second;
  std::uint64_t index = first.index;
  for (BlockChange& target : blocks) {
    if (change.drops(index)) target.clear();
    if (const auto at = change.blocks.find(index); at != change.blocks.end())
      target.add(at->second);
    ++index;
  }
}

bool Transaction::changes_contents_of(InodeNumber inode) const {
  const auto found = files_.find(inode);
  return found != files_.end() && found->second.changes_contents();
}

FileChange& Transaction::file(InodeNumber inode) {
  const auto [at, added] = files_.try_emplace(inode);
  if (added) weight_ += kEntryWeight;
  return at->second;
}

BlockChange& Transaction::block(FileChange& change, std::uint64_t index,
                                std::size_t bytes_changed) {
  const auto [at, added] = change.blocks.try_emplace(index);
  BlockChange& target = at->second;
  if (added && change.drops(index)) target.clear();
  // However small the edit, the whole block will be stored again.
  if (added && !target.is_whole()) weight_ += kBlockSize - bytes_changed;
  if (added || !target.is_whole()) weight_ += kEntryWeight;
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
  if (!change.dropped.empty()) weight_ += 4 * kKiB;
  change.dropped.push_back(range);
}

}  // namespace lrufs::store
