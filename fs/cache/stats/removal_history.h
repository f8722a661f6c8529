#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string_view>

#include "fs/cache/api/stats.h"

namespace lrufs::cache {

// A short memory of the names that were evicted or rejected, for `explain`.
class RemovalHistory {
 public:
  void record(Removal removal);
  // The latest removal of `path`, or of a directory above it.
  [[nodiscard]] std::optional<Removal> find(std::string_view path) const;

  // If set, it hears of each evicted entry and each rejected file, once.
  std::function<void(const Removal&)> listener;

 private:
  std::deque<Removal> removals_;
  std::size_t bytes_ = 0;
};

}  // namespace lrufs::cache
