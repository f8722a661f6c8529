#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "fs/cache/entry/entries.h"
#include "fs/cache/stats/stats.h"

// Looks at a cache without using its entries. Only for the cache's own thread.
namespace lrufs::cache {

class Cache;

Stats stats_of(Cache& cache);
EntryInfo info_of(const Entry& entry);
// All but the place in line, which takes a Sweep to count.
Explanation explanation_of(Cache& cache, const std::string& path);

// For `df`.
struct Space {
  std::uint64_t bytes = 0;
  std::uint64_t unused_bytes = 0;
  std::uint64_t available_bytes = 0;  // to a write, by evicting
  std::uint64_t inodes = 0;
  std::uint64_t available_inodes = 0;
};

Space space_of(Cache& cache);

// Goes through the entries at or beneath a path, a slice at a time, next victim first and kept ones
// last. An entry that is used meanwhile may come twice, but the sweep always ends. Any thread may
// destroy it.
class Sweep {
 public:
  explicit Sweep(std::string path) : path_(std::move(path)) {}

  // Gives whether there is more. `visit` may evict the entry.
  bool next_slice(Cache& cache, const std::function<void(Entry&)>& visit);

 private:
  std::string path_;
  Ledger::Line* line_ = nullptr;
  std::shared_ptr<Ledger::Line::Cursor> cursor_;
  std::size_t steps_left_ = 0;
};

}  // namespace lrufs::cache
