#include "fs/cache/stats/removal_history.h"

namespace lrufs::cache {

void History::record(Departure departure) {
  constexpr std::size_t kRemembered = 16384;
  if (departures_.size() == kRemembered) departures_.pop_back();
  departures_.push_front(std::move(departure));
}

std::optional<Departure> History::find(std::string_view path) const {
  for (const Departure& departure : departures_) {
    const std::size_t length = departure.path.size();
    if (path.starts_with(departure.path) && (path.size() == length || path[length] == '/')) {
      return departure;
    }
  }
  return std::nullopt;
}

}  // namespace lrufs::cache
