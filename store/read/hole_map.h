#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>

#include "store/format/format.h"
#include "store/read/extent_index.h"
#include "store/store.h"

namespace lrufs::store {

// Which of a range of a file's blocks are data and which are holes, given the changes that may not
// have been written yet.
class HoleMap {
 public:
  enum class Kind : std::uint8_t { kAsStored, kData, kHole };

  explicit HoleMap(BlockRange range) : range_(range), runs_{{range.first, Kind::kAsStored}} {}

  [[nodiscard]] BlockRange range() const { return range_; }
  // Adds a change that came after all the others.
  void set(BlockRange blocks, Kind kind);
  // The first block of the kind that is sought, or else the end of the range.
  [[nodiscard]] Result<std::uint64_t> find(const ExtentIndex& stored, InodeNumber inode,
                                           Seek what) const;

 private:
  BlockRange range_;
  absl::btree_map<std::uint64_t, Kind> runs_;  // each lasts until the next begins
};

}  // namespace lrufs::store
