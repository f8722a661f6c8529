#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "store/records.h"

namespace lrufs::cache {

// The blocks of files that were never written, so that `stat` can leave them out without asking the
// store. Only a file's largest runs are kept, so it may seem to take more than it does, never less.
class Holes {
 public:
  using File = store::InodeNumber;

  // Each takes a range of bytes: the first for the blocks within it, the second for all it meets.
  void add(File file, std::uint64_t begin, std::uint64_t end);
  void fill(File file, std::uint64_t begin, std::uint64_t end);
  // Adds the blocks from `begin` to the end of a file of this size, whose last may be short.
  void add_tail(File file, std::uint64_t begin, std::uint64_t size);
  void cut(File file, std::uint64_t size);

  // What is left of `size` without the holes.
  [[nodiscard]] std::uint64_t data_bytes(File file, std::uint64_t size) const;

  // As a file's record has them.
  [[nodiscard]] std::string encode(File file) const;
  void restore(File file, std::string_view encoded);

 private:
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
  };

  void set(File file, Run blocks, bool is_hole);

  absl::btree_map<File, std::vector<Run>> runs_;  // in order, and none touches the next
};

}  // namespace lrufs::cache
