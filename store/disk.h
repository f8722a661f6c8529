#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "store/folder.h"
#include "store/gate.h"

namespace lrufs::store {

inline bool is_disk_full(int code) {
  return code == ENOSPC || code == EDQUOT;
}

// The disk under a store, or RAM for one without a folder. Any thread may call it.
//
// A ballast file holds space that is given up when something else fills the disk, so that the store
// can still write what it takes to delete.
class Disk {
 public:
  Disk(const Folder* folder, std::optional<std::uint64_t> min_free, Gate& gate);

  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }
  [[nodiscard]] std::uint64_t min_free() const { return min_free_; }
  // Asks the kernel.
  [[nodiscard]] std::uint64_t free_bytes() const;
  // How much must be freed to have `min_free` left, and room for the bytes on their way.
  [[nodiscard]] std::uint64_t shortfall(std::uint64_t in_flight) const;

  // Does what it can: on some file systems there is no ballast.
  void set_ballast(std::uint64_t bytes);
  // False if there was none.
  bool release_ballast();

  // Repeats `attempt`, which gives an errno value or 0, while the disk is full and patience lasts.
  int persist(absl::FunctionRef<int()> attempt);
  // From now on `persist` waits, and calls `stalled` now and then meanwhile.
  void be_patient(std::function<void()> stalled);
  // From now on it fails rather than wait.
  void lose_patience();

 private:
  // False when patience is lost.
  bool wait_a_while();
  void count_stalled(int change);

  const Folder* folder_;
  Gate& gate_;
  std::uint64_t capacity_ = 0;
  std::uint64_t min_free_ = 0;

  std::mutex mutex_;
  std::uint64_t ballast_ = 0;
  int stalled_threads_ = 0;
  std::function<void()> stalled_;  // empty while there is no patience
};

}  // namespace lrufs::store
