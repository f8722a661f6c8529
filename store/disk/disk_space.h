#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "store/disk/backpressure.h"
#include "store/disk/folder.h"
#include "store/disk/watchdog.h"

namespace lrufs::store {

inline bool is_disk_full(int code) {
  return code == ENOSPC || code == EDQUOT;
}

// Whether an error is the process's or the machine's, and may end without any repair of the store.
inline bool is_transient(int code) {
  return code == EMFILE || code == ENFILE || code == ENOMEM || code == EACCES;
}

// The disk under a store, or RAM for one without a folder. Any thread may call it.
//
// A reserve file holds space that is given up when something else fills the disk, so that the store
// can still write what it takes to delete.
class DiskSpace {
 public:
  // What the space is for.
  enum class Need {
    kLog,  // the write-ahead log or the manifest, without which nothing can be deleted
    kTable,
    kRewrite,  // a table that the cleaner writes; it must not wait, as nobody else frees space
  };

  DiskSpace(const Folder* folder, std::optional<std::uint64_t> min_free, Backpressure& backpressure,
            Watchdog& watchdog);

  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }
  [[nodiscard]] std::uint64_t min_free() const { return min_free_; }
  [[nodiscard]] bool can_run_short() const { return folder_ != nullptr; }
  // Asks the kernel.
  [[nodiscard]] std::uint64_t free_bytes() const;
  // Never waits for the disk: it gives the last answer.
  [[nodiscard]] std::uint64_t known_free_bytes() const;
  // How much must be freed to have `min_free` left, and room for the bytes on their way.
  [[nodiscard]] std::uint64_t shortfall(std::uint64_t in_flight) const;

  // Does what it can: on some file systems there is no reserve.
  void set_reserve(std::uint64_t bytes);
  // Gives up a little more of it. The last is kept for logs. False if there is none for this need.
  bool release_reserve(Need need);

  // Repeats `attempt`, which gives an errno value or 0, while the disk is full or the error
  // is transient.
  int retry(Need need, absl::FunctionRef<int()> attempt);
  // From now on `retry` waits, and calls `stalled` now and then while the disk is full.
  void start_retrying(std::function<void()> stalled);
  // From now on it fails rather than wait.
  void stop_retrying();

  // Waits before another attempt. False if there are to be no more.
  bool pause_after(int code);
  // The transient error that a write is waiting out, or 0.
  [[nodiscard]] int transient_error() const { return transient_error_; }
  [[nodiscard]] Watchdog& watchdog() const { return watchdog_; }

 private:
  void count_stalled(int change);

  const Folder* folder_;
  Backpressure& backpressure_;
  Watchdog& watchdog_;
  std::uint64_t capacity_ = 0;
  std::uint64_t min_free_ = 0;
  mutable std::atomic<std::uint64_t> known_free_ = 0;
  std::atomic<int> transient_error_ = 0;

  std::mutex mutex_;
  std::uint64_t reserved_ = 0;
  int stalled_threads_ = 0;
  std::function<void()> stalled_;  // empty while nothing is retried
};

}  // namespace lrufs::store
