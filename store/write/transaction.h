#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/format/format.h"
#include "store/read/block_change.h"
#include "store/read/hole_map.h"
#include "store/records.h"

namespace lrufs::store {

// What a transaction does to one file: first `dropped` become holes, then `blocks` change.
struct FileChange {
  enum class Record : std::uint8_t { kUnchanged, kPut, kErased };

  absl::InlinedVector<BlockRange, 1> dropped;
  absl::btree_map<std::uint64_t, BlockChange> blocks;
  std::string record;                       // encoded
  std::unique_ptr<std::string> attachment;  // none if it is unchanged, empty if it is removed
  Record record_change = Record::kUnchanged;
  bool bulk = false;  // large, and written between `begin` and `finish`

  [[nodiscard]] bool changes_what_is_read() const {
    return !dropped.empty() || !blocks.empty() || attachment;
  }
  [[nodiscard]] bool drops(std::uint64_t index) const;
  // Adds its changes to those in `changes`, which stand for the blocks from `first` on.
  void overlay(std::uint64_t first, std::span<BlockChange> changes) const;
  void overlay(HoleMap& holes) const;
};

// Changes that reach the disk together or not at all. It is built without looking at the disk, and
// does not change once committed.
class Transaction {
 public:
  using Files = absl::flat_hash_map<InodeNumber, FileChange>;
  enum class Stage { kUnfinished, kFinished };

  void put(const InodeRecord& record);
  void erase(InodeNumber inode);
  void put_attachment(InodeNumber inode, std::string_view bytes);
  void write(InodeNumber inode, std::uint64_t offset, std::string_view bytes, Stage stage);
  // Adds to `cached_bytes` what the kernel can serve of that write without asking.
  void note_cached(std::uint64_t offset, std::size_t length);
  // Makes the bytes from `offset` up to `end` read as zeros.
  void zero(InodeNumber inode, std::uint64_t offset, std::uint64_t end);
  // Makes all from `offset` on read as zeros.
  void truncate(InodeNumber inode, std::uint64_t offset);
  // Has a block stored anew, as it is.
  void move(BlockId block);

  [[nodiscard]] bool is_empty() const { return files_.empty() && !settings && !next_inode; }
  [[nodiscard]] const Files& files() const { return files_; }
  // Null if it leaves the file alone.
  [[nodiscard]] const FileChange* change_of(InodeNumber inode) const;
  // About what it takes in memory, or will on the disk, whichever is more.
  [[nodiscard]] std::uint64_t size_estimate() const { return size_estimate_; }
  [[nodiscard]] std::uint64_t bulk_bytes() const { return bulk_bytes_; }
  [[nodiscard]] std::uint64_t written_bytes() const { return written_bytes_; }
  [[nodiscard]] std::uint64_t cached_bytes() const { return cached_bytes_; }

  std::uint64_t number = 0;                 // counts the commits; 0 for the store's own
  std::optional<std::uint64_t> next_inode;  // for the next mount; it is synced at once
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
  std::uint64_t size_estimate_ = sizeof(Transaction);
  std::uint64_t bulk_bytes_ = 0;
  std::uint64_t written_bytes_ = 0;
  std::uint64_t cached_bytes_ = 0;
};

}  // namespace lrufs::store
