#pragma once

// The keys and values of format 3, as docs/format.md describes them. No decoder trusts its input.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/records.h"

namespace lrufs::store {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;

// A file is cut into blocks. Each block that is not a hole is stored as one chunk.
inline constexpr std::uint64_t kBlockSize = 64 * kKiB;
inline constexpr std::uint64_t kBlocksPerPage = 64;
// Past the last block of any file.
inline constexpr std::uint64_t kEndBlock = std::uint64_t{1} << 48;

struct BlockRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  [[nodiscard]] bool contains(std::uint64_t index) const { return first <= index && index < end; }
  bool operator==(const BlockRange&) const = default;
};

inline constexpr BlockRange kAllBlocks{0, kEndBlock};

// How many blocks it takes to hold this many bytes.
constexpr std::uint64_t blocks_up_to(std::uint64_t offset) {
  return offset / kBlockSize + (offset % kBlockSize != 0 ? 1 : 0);
}

// A chunk's place in the log. None is used twice.
using Sequence = std::uint64_t;
inline constexpr Sequence kFirstSequence = 64;
inline constexpr int kSequenceBits = 45;
inline constexpr int kChunkSizeBits = 17;

// Where a block is stored.
struct Extent {
  Sequence sequence = 0;
  std::uint32_t size = 0;  // of the chunk, with its header

  [[nodiscard]] bool is_hole() const { return sequence == 0; }
  [[nodiscard]] bool has_chunk() const { return sequence >= kFirstSequence; }
  bool operator==(const Extent&) const = default;
};

// Stands for a block that was found damaged, so that it never reads as anything else.
inline constexpr Extent kLostExtent{.sequence = 1};

// The extents of neighbouring blocks. That of block 0 is in the record instead.
using Page = std::array<Extent, kBlocksPerPage>;

// Stands in a key for the attachment, in place of a page's number. No file has so many pages.
inline constexpr std::uint64_t kAttachmentPage = kEndBlock / kBlocksPerPage;

// The counters, written with every transaction.
struct State {
  std::uint64_t transactions = 0;
  std::uint64_t next_inode = static_cast<std::uint64_t>(kRootInode) + 1;
  Sequence next_sequence = kFirstSequence;
  Sequence flushed_below = kFirstSequence;  // a crash can have lost only chunks from here on
  std::uint64_t last_commit = 0;            // as `Store::commit_number` gave it

  bool operator==(const State&) const = default;
};

// A key of the metadata. They sort by inode, and then as record, pages, attachment.
struct Key {
  InodeNumber inode{};
  std::optional<std::uint64_t> page;  // none for the record

  [[nodiscard]] bool is_record() const { return !page; }
  [[nodiscard]] bool is_attachment() const { return page == kAttachmentPage; }
  bool operator==(const Key&) const = default;
};

// No file has the number 0, so its keys are free for the store's own use.
inline constexpr Key kStateKey{InodeNumber{0}, std::nullopt};
inline constexpr Key kSettingsKey{InodeNumber{0}, 0};

std::string encode_key(const Key& key);
std::optional<Key> decode_key(std::string_view bytes);

std::string encode_chunk_key(Sequence sequence);
std::optional<Sequence> decode_chunk_key(std::string_view bytes);

std::string encode_state(const State& state);
std::optional<State> decode_state(std::string_view bytes);

std::string encode_settings(const Settings& settings);
std::optional<Settings> decode_settings(std::string_view bytes);

// Empty if the page has only holes.
std::string encode_page(const Page& page);
std::optional<Page> decode_page(std::string_view bytes);

// The value under a record's key: with it, a small file needs no other metadata.
struct RecordValue {
  Extent first_block;
  std::string_view record;
};

void encode_record_value(const RecordValue& value, std::string& out);
std::optional<RecordValue> decode_record_value(std::string_view bytes);

// All but the number, which is in the key. Decoding reuses the memory of `record`.
void encode_record(const InodeRecord& record, std::string& out);
[[nodiscard]] bool decode_record(std::string_view bytes, InodeRecord& record);

enum class Codec : std::uint8_t { kPlain = 0, kLz4 = 1 };

// A block of a file. Each chunk names its own, so that it cannot be served as another's.
struct BlockId {
  InodeNumber inode{};
  std::uint64_t index = 0;

  bool operator==(const BlockId&) const = default;
};

// A chunk is its header followed by its payload.
struct EncodedChunk {
  std::string header;
  std::string_view payload;
};

struct DecodedChunk {
  BlockId block;
  std::string_view bytes;  // the rest of the block is zeros
};

// Bytes that `codec` does not shrink stay plain. Both results may point into `scratch`.
EncodedChunk encode_chunk(BlockId block, std::string_view bytes, Codec codec, std::string& scratch);
std::optional<DecodedChunk> decode_chunk(std::string_view bytes, std::string& scratch);

}  // namespace lrufs::store
