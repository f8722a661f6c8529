#include "fs/cache/stats/removal_history.h"

namespace lrufs::cache {
namespace {

std::size_t memory_of(const Removal& removal) {
  return sizeof removal + removal.path.size() + removal.by.size();
}

}  // namespace

void RemovalHistory::record(Removal removal) {
  constexpr std::size_t kMostBytes = 4U << 20U;
  bytes_ += memory_of(removal);
  removals_.push_front(std::move(removal));
  for (; bytes_ > kMostBytes; removals_.pop_back()) bytes_ -= memory_of(removals_.back());
}

std::optional<Removal> RemovalHistory::find(std::string_view path) const {
  for (const Removal& removal : removals_) {
    const std::size_t length = removal.path.size();
    if (path.starts_with(removal.path) && (path.size() == length || path[length] == '/')) {
      return removal;
    }
  }
  return std::nullopt;
}

}  // namespace lrufs::cache
