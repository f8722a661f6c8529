#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "store/remote/object.h"

namespace lrufs::cache {

// Sorts a listing of any length in bounded memory. Each pass over the listing yields a batch: the
// newest files that no earlier batch has had.
class NewestFiles {
 public:
  explicit NewestFiles(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  void offer(remote::ListedFile file);
  // Whether this pass has left files out, so that another is needed.
  [[nodiscard]] bool has_overflowed() const { return newest_dropped_.has_value(); }
  // Ends a pass. The newest file is the batch's last.
  std::vector<remote::ListedFile> take_batch();

 private:
  const std::size_t most_bytes_;
  std::vector<remote::ListedFile> heap_;  // with the oldest on top
  std::size_t bytes_ = 0;
  std::optional<remote::ListedFile> newest_dropped_;
  std::optional<remote::ListedFile> oldest_taken_;
};

}  // namespace lrufs::cache
