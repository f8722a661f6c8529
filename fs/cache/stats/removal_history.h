#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cache/api/stats.h"
#include "fs/cache/stats/watchers.h"

namespace lrufs::cache {

// A short memory of the names that were evicted or rejected, for `explain`, and those who watch
// for more.
class RemovalHistory {
 public:
  explicit RemovalHistory(const Tree& tree) : tree_(tree) {}

  void record(const Removal& removal);
  // The latest removal of `path`, or of a directory above it.
  [[nodiscard]] std::optional<Removal> find(std::string_view path, const Access& access) const;
  void each_oldest_first(const auto& visit) const {
    for (const Batch& batch : batches_) {
      for (const Record& record : batch.records) visit(batch.removal_of(record));
    }
  }

  Watchers& watchers() { return watchers_; }
  [[nodiscard]] const Watchers& watchers() const { return watchers_; }

 private:
  struct Record {
    std::size_t start = 0;  // of its path in the batch's text, where `by` follows
    std::size_t path_length = 0;
    std::size_t by_length = 0;
    Cause cause = Cause::kSize;
    bool is_directory = false;
    Timestamp when = 0;
    std::uint64_t size = 0;
    std::uint64_t cookie = 0;  // the tree's last, at that time
  };

  // Records lie together. Scattered where the removed files were, each would keep a page resident.
  struct Batch {
    std::vector<Record> records;
    std::string text;
    std::size_t bytes = 0;

    [[nodiscard]] std::string_view path_of(const Record& record) const;
    [[nodiscard]] Removal removal_of(const Record& record) const;
  };

  const Tree& tree_;
  std::deque<Batch> batches_;  // the oldest first
  std::size_t bytes_ = 0;
  Watchers watchers_;
};

}  // namespace lrufs::cache
