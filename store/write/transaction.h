#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/format/format.h"
#include "store/records.h"

namespace lrufs::store {

// What becomes of one block: either its whole new bytes, or edits to bytes that are still to be
// read from the disk. Applying one twice does no harm.
class BlockChange {
 public:
  // Makes the block a hole, whatever it held.
  void clear();
  void write(std::size_t offset, std::string_view bytes);
  void zero(std::size_t offset, std::size_t length);
  // Adds a change that came after this one.
  void add(const BlockChange& later);

  [[nodiscard]] bool is_whole() const { return whole_; }
  [[nodiscard]] bool is_none() const { return !whole_ && edits_.empty(); }
  // Of a whole block. What follows them is zeros.
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // Turns the old bytes of a block that is not whole into the new.
  void apply_to(std::string& block) const;

 private:
  struct Edit {
    std::size_t offset;
    std::size_t zeros;  // either this or `bytes` is empty
    std::string bytes;
  };

  bool whole_ = false;
  std::string bytes_;
  std::vector<Edit> edits_;
};

struct BlockRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  [[nodiscard]] bool contains(std::uint64_t index) const { return first <= index && index < end; }
  bool operator==(const BlockRange&) const = default;
};

inline constexpr BlockRange kAllBlocks{0, kEndBlock};

// What a transaction does to one file: first `dropped` become holes, then `blocks` change.
struct FileChange {
  enum class Record : std::uint8_t { kUnchanged, kPut, kErased };

  absl::InlinedVector<BlockRange, 1> dropped;
  absl::btree_map<std::uint64_t, BlockChange> blocks;
  std::string record;  // encoded
  Record record_change = Record::kUnchanged;
  bool bulk = false;  // large, and written between `begin` and `finish`

  [[nodiscard]] bool changes_contents() const { return !dropped.empty() || !blocks.empty(); }
  [[nodiscard]] bool drops(std::uint64_t index) const;
};

// Changes that reach the disk together or not at all. It is built without looking at the disk, and
// does not change once committed.
class Transaction {
 public:
  using Files = absl::flat_hash_map<InodeNumber, FileChange>;
  enum class Stage { kUnfinished, kFinished };

  void put(const InodeRecord& record);
  void erase(InodeNumber inode);
  void write(InodeNumber inode, std::uint64_t offset, std::string_view bytes, Stage stage);
  // Makes the bytes from `offset` up to `end` read as zeros.
  void zero(InodeNumber inode, std::uint64_t offset, std::uint64_t end);
  // Makes all from `offset` on read as zeros.
  void cut(InodeNumber inode, std::uint64_t offset);
  // Has a block stored anew, as it is.
  void move(BlockId block);

  // Adds its changes to those in `blocks`, which stand for a file's blocks from `first` on.
  void lay_over(BlockId first, std::span<BlockChange> blocks) const;

  [[nodiscard]] bool is_empty() const { return files_.empty() && !settings && new_inodes == 0; }
  [[nodiscard]] const Files& files() const { return files_; }
  [[nodiscard]] bool changes_contents_of(InodeNumber inode) const;
  // About what it takes in memory, or will on the disk, whichever is more.
  [[nodiscard]] std::uint64_t weight() const { return weight_; }
  [[nodiscard]] std::uint64_t bulk_bytes() const { return bulk_bytes_; }

  std::uint64_t number = 0;  // counts the commits of this mount
  std::uint64_t next_inode = 0;
  std::int64_t new_inodes = 0;
  std::optional<std::string> settings;   // encoded
  std::optional<std::uint64_t> evicted;  // the answer to `short_of_disk`
  bool will_be_synced = false;

 private:
  FileChange& file(InodeNumber inode);
  BlockChange& block(FileChange& change, std::uint64_t index, std::size_t bytes_changed);
  void zero_part(FileChange& change, std::uint64_t offset, std::uint64_t end);
  void drop(FileChange& change, BlockRange range);

  Files files_;
  std::uint64_t weight_ = 0;
  std::uint64_t bulk_bytes_ = 0;
};

}  // namespace lrufs::store
