#pragma once

#include <absl/container/btree_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "store/format/format.h"
#include "store/rocks/database.h"

namespace lrufs::store {

// All that memory holds of a file's contents: enough to read or free a small file with no lookup.
class Head {
 public:
  [[nodiscard]] Extent first_block() const {
    return {sequence_, static_cast<std::uint32_t>(size_)};
  }
  [[nodiscard]] bool may_have_pages() const { return paged_ != 0; }
  // Known to have no record, which would otherwise have to follow `first_block`.
  [[nodiscard]] bool is_orphan() const { return orphan_ != 0; }
  [[nodiscard]] bool is_empty() const { return sequence_ == 0 && paged_ == 0; }

  void set_first_block(Extent extent) {
    sequence_ = extent.sequence & ((Sequence{1} << kSequenceBits) - 1);
    size_ = extent.size & ((1U << kChunkSizeBits) - 1);
  }
  void set_paged(bool paged) { paged_ = paged; }
  void set_orphan(bool orphan) { orphan_ = orphan; }

  bool operator==(const Head&) const = default;

 private:
  std::uint64_t sequence_ : kSequenceBits = 0;
  std::uint64_t size_ : kChunkSizeBits = 0;
  std::uint64_t paged_ : 1 = 0;
  std::uint64_t orphan_ : 1 = 0;
};

// The block in a chunk. A hole gives no bytes.
Result<SharedBytes> read_block(const Database& database, BlockId block, Extent extent,
                               Source source = Source::kMemoryOrDisk);

// Finds the chunks of files, as of the last transaction that was written. Any thread may call it.
class ExtentIndex {
 public:
  using HeadChange = std::pair<InodeNumber, Head>;

  explicit ExtentIndex(const Database& database) : database_(database) {}

  [[nodiscard]] Head head(InodeNumber inode) const;
  // Call it once the chunks and pages that the heads lead to can be read.
  void publish(std::span<const HeadChange> changes);

  // All holes if there is no such page.
  [[nodiscard]] Result<Page> page(InodeNumber inode, std::uint64_t number,
                                  Source source = Source::kMemoryOrDisk) const;
  // Fills in the extents of the blocks from `first` on.
  [[nodiscard]] Result<> locate(BlockId first, std::span<Extent> extents,
                                Source source = Source::kMemoryOrDisk) const;
  // The first of these blocks that is data, or a hole, or else their end.
  [[nodiscard]] Result<std::uint64_t> find(InodeNumber inode, BlockRange blocks, Seek what) const;
  // Searches all files, so it is only for when something is damaged.
  [[nodiscard]] Result<std::vector<BlockId>> blocks_stored_in(SequenceRange range) const;

 private:
  const Database& database_;
  mutable std::mutex mutex_;
  // A tree never stops to rehash, and numbers that arrive in order fill its nodes.
  absl::btree_map<InodeNumber, Head> heads_;
};

// Decodes a page of `inode`, with an error that names it.
Result<Page> parse_page(InodeNumber inode, std::string_view bytes);

}  // namespace lrufs::store
