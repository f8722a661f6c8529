#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "fs/cache/stats/stats.h"

namespace lrufs::cache {

// A short memory of what left, for `explain`.
class History {
 public:
  void record(Departure departure);
  // The latest departure of `path`, or of a group above it.
  [[nodiscard]] std::optional<Departure> find(std::string_view path) const;

 private:
  std::deque<Departure> departures_;
};

}  // namespace lrufs::cache
