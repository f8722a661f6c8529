#include "fs/cache/stats/removal_history.h"

#include <ranges>

namespace lrufs::cache {

void RemovalHistory::record(const Removal& removal) {
  constexpr std::size_t kBytesInBatch = 128U << 10U;
  constexpr std::size_t kMostBytes = 4U << 20U;
  if (batches_.empty() || batches_.back().bytes >= kBytesInBatch) batches_.emplace_back();
  Batch& batch = batches_.back();
  batch.records.push_back({batch.text.size(), removal.path.size(), removal.by.size(), removal.cause,
                           removal.is_directory, removal.when, removal.size, tree_.last_cookie()});
  batch.text.append(removal.path).append(removal.by);
  batch.bytes += memory_of(removal);
  bytes_ += memory_of(removal);
  for (; bytes_ > kMostBytes; batches_.pop_front()) bytes_ -= batches_.front().bytes;
}

std::optional<Removal> RemovalHistory::find(std::string_view path, const Access& access) const {
  for (const Batch& batch : std::views::reverse(batches_)) {
    for (const Record& record : std::views::reverse(batch.records)) {
      const std::size_t length = record.path_length;
      if (path.starts_with(batch.path_of(record)) &&
          (path.size() == length || path[length] == '/')) {
        Removal found = batch.removal_of(record);
        if (!access.may_learn(found.by, record.cookie)) found.by.clear();
        return found;
      }
    }
  }
  return std::nullopt;
}

std::string_view RemovalHistory::Batch::path_of(const Record& record) const {
  return std::string_view(text).substr(record.start, record.path_length);
}

Removal RemovalHistory::Batch::removal_of(const Record& record) const {
  return {std::string(path_of(record)),
          record.cause,
          record.when,
          record.size,
          record.is_directory,
          text.substr(record.start + record.path_length, record.by_length)};
}

}  // namespace lrufs::cache
