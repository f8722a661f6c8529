#pragma once

#include <deque>
#include <optional>
#include <ranges>
#include <string_view>

#include "fs/cache/api/stats.h"
#include "fs/cache/stats/watchers.h"

namespace lrufs::cache {

// A short memory of the names that were evicted or rejected, for `explain`, and those who watch
// for more.
class RemovalHistory {
 public:
  explicit RemovalHistory(const Tree& tree) : tree_(tree) {}

  void record(Removal removal);
  // The latest removal of `path`, or of a directory above it.
  [[nodiscard]] std::optional<Removal> find(std::string_view path, const Access& access) const;
  void each_oldest_first(const auto& visit) const {
    for (const Record& record : std::views::reverse(records_)) visit(record.removal);
  }

  Watchers& watchers() { return watchers_; }
  [[nodiscard]] const Watchers& watchers() const { return watchers_; }

 private:
  struct Record {
    Removal removal;
    std::uint64_t cookie = 0;  // the tree's last, at that time
  };

  const Tree& tree_;
  std::deque<Record> records_;
  std::size_t bytes_ = 0;
  Watchers watchers_;
};

}  // namespace lrufs::cache
