#include "fs/cache/remote/newest_files.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace lrufs::cache {
namespace {

// A listing's times are whole seconds, so the path decides between many files.
bool is_newer(const remote::ListedFile& left, const remote::ListedFile& right) {
  return std::tie(right.uploaded, left.path) < std::tie(left.uploaded, right.path);
}

std::size_t memory_of(const remote::ListedFile& file) {
  return sizeof file + file.path.size();
}

}  // namespace

void NewestFiles::offer(remote::ListedFile file) {
  if (oldest_taken_ && !is_newer(*oldest_taken_, file)) return;
  if (newest_dropped_ && !is_newer(file, *newest_dropped_)) return;
  file.path.shrink_to_fit();
  bytes_ += memory_of(file);
  heap_.push_back(std::move(file));
  std::ranges::push_heap(heap_, is_newer);
  while (bytes_ > most_bytes_ && heap_.size() > 1) {
    std::ranges::pop_heap(heap_, is_newer);
    bytes_ -= memory_of(heap_.back());
    newest_dropped_ = std::move(heap_.back());
    heap_.pop_back();
  }
}

std::vector<remote::ListedFile> NewestFiles::take_batch() {
  std::ranges::sort_heap(heap_, is_newer);
  std::ranges::reverse(heap_);
  if (!heap_.empty()) oldest_taken_ = heap_.front();
  newest_dropped_.reset();
  bytes_ = 0;
  return std::exchange(heap_, {});
}

}  // namespace lrufs::cache
