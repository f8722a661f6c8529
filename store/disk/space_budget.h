#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "store/format/format.h"
#include "store/store.h"

namespace lrufs::store {

inline constexpr int kMostFlushesAtOnce = 2;

// Shares out what the store may take beyond its live bytes: a quarter of the size limit, and
// 32 MiB. Any thread may call it.
class SpaceBudget {
 public:
  explicit SpaceBudget(std::uint64_t disk_capacity, bool halves_buffers = false)
      : capacity_(disk_capacity), largest_segment_((halves_buffers ? 6 : 12) * kMiB) {}

  void set_limit(std::optional<std::uint64_t> bytes) { limit_ = bytes.value_or(kUnlimited); }

  // Chunks are flushed, and the write-ahead log is retired, at this size. Three at once are half of
  // the store's memory.
  [[nodiscard]] std::uint64_t segment() const {
    return std::clamp(effective_limit() / 64, 2 * kMiB, largest_segment_);
  }

  // The most that the cleaner joins into one. It grows with the store, to keep the files few.
  [[nodiscard]] std::uint64_t joined_segment(std::uint64_t live) const {
    return std::clamp(live / 2048, segment(), 256 * kMiB);
  }

  // That, or less where the copy would take the room that the writers need.
  [[nodiscard]] std::uint64_t copied_at_once(std::uint64_t live, std::uint64_t free) const {
    return std::max(segment(), std::min(free - std::min(free, in_flight()), joined_segment(live)));
  }

  [[nodiscard]] std::uint64_t transaction() const { return std::min(segment() / 4, 2 * kMiB); }
  [[nodiscard]] std::uint64_t queue() const { return std::min(segment(), 6 * kMiB); }
  // Metadata may go a little further, so that it seldom waits behind a large writer.
  [[nodiscard]] std::uint64_t queue(Change change) const {
    return queue() + (change == Change::kMetadata ? 2 * kMiB : 0);
  }

  // With two, one table is built while the disk syncs another. A small cache cannot spare the room.
  [[nodiscard]] int flushes_at_once() const {
    return effective_limit() >= 2048 * kMiB ? kMostFlushesAtOnce : 1;
  }

  // What can still reach the disk after writers are stopped: the queue and the write buffers.
  [[nodiscard]] std::uint64_t in_flight() const {
    return queue() + (flushes_at_once() + 1) * (segment() + transaction());
  }

  // Enough to replay the write-ahead log after a crash. Beyond that it grows with what the store
  // could free.
  [[nodiscard]] std::uint64_t reserve(std::uint64_t live) const {
    const std::uint64_t log = std::min(live, segment() + transaction());
    return std::min(in_flight(), 3 * kMiB + std::max(log, live / 32)) / kMiB * kMiB;
  }

  // Writers wait while there is more garbage than this.
  [[nodiscard]] std::uint64_t garbage(std::uint64_t live) const {
    if (limit_ == kUnlimited) return live / 5 + 4 * segment();
    const std::uint64_t limit = effective_limit();
    const std::uint64_t log = 2 * segment();
    const std::uint64_t others =
        in_flight() + log + joined_segment(limit) + reserve(limit) + kSmallFiles;
    const std::uint64_t spare = limit / 4 + 32 * kMiB;
    return std::min(spare - std::min(spare, others), limit / 5 + 4 * kMiB);
  }

 private:
  static constexpr std::uint64_t kUnlimited = ~std::uint64_t{0};
  // The manifest and its successor (4 MiB), stale metadata (4) and the daemon's logs (2).
  static constexpr std::uint64_t kSmallFiles = 10 * kMiB;

  [[nodiscard]] std::uint64_t effective_limit() const { return std::min(limit_.load(), capacity_); }

  const std::uint64_t capacity_;
  const std::uint64_t largest_segment_;
  std::atomic<std::uint64_t> limit_ = kUnlimited;
};

}  // namespace lrufs::store
