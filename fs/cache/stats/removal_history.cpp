#include "fs/cache/stats/removal_history.h"

namespace lrufs::cache {

void RemovalHistory::record(Removal removal) {
  constexpr std::size_t kMostBytes = 4U << 20U;
  bytes_ += memory_of(removal);
  records_.push_front({std::move(removal), tree_.last_cookie()});
  for (; bytes_ > kMostBytes; records_.pop_back()) bytes_ -= memory_of(records_.back().removal);
}

std::optional<Removal> RemovalHistory::find(std::string_view path, const Access& access) const {
  for (const auto& [removal, cookie] : records_) {
    const std::size_t length = removal.path.size();
    if (path.starts_with(removal.path) && (path.size() == length || path[length] == '/')) {
      Removal found = removal;
      if (!access.may_learn(found.by, cookie)) found.by.clear();
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace lrufs::cache
