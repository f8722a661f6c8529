#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "store/disk/folder.h"
#include "store/disk/backpressure.h"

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
  // What the space is for.
  enum class Need {
    kLog,  // the write-ahead log or the manifest, without which nothing can be deleted
    kTable,
    kRewrite,  // a table that the cleaner writes; it must not wait, as nobody else frees space
  };

  Disk(const Folder* folder, std::optional<std::uint64_t> min_free, Gate& gate);

  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }
  [[nodiscard]] std::uint64_t min_free() const { return min_free_; }
  [[nodiscard]] bool can_run_short() const { return folder_ != nullptr; }
  // Asks the kernel.
  [[nodiscard]] std::uint64_t free_bytes() const;
  // How much must be freed to have `min_free` left, and room for the bytes on their way.
  [[nodiscard]] std::uint64_t shortfall(std::uint64_t in_flight) const;

  // Does what it can: on some file systems there is no ballast.
  void set_ballast(std::uint64_t bytes);
  // Gives up a little more of it. The last is kept for logs. False if there is none for this need.
  bool release_ballast(Need need);

  // Repeats `attempt`, which gives an errno value or 0, while the disk is full and patience lasts.
  int persist(Need need, absl::FunctionRef<int()> attempt);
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
