#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "store/store.h"

namespace lrufs::store {

// Gathers, from the store's threads, the reasons for taking no more changes.
class Backpressure {
 public:
  enum Reason : std::uint32_t {
    // Contents wait.
    kGarbage = 1,
    kShortOfDisk = 2,
    kStalled = 4,  // a write of RocksDB's is waiting for room
    // Contents fail.
    kNothingToFree = 8,
    kDiskFull = 16,  // that write has waited for long
    // These apply to every change.
    kHung = 32,
    kFailed = 64,
  };

  explicit Backpressure(std::function<void()> room_changed)
      : room_changed_(std::move(room_changed)) {}

  void set(Reason reason, bool active) {
    const std::uint32_t before = active ? reasons_.fetch_or(reason) : reasons_.fetch_and(~reason);
    if (((before & reason) != 0) != active) announce();
  }

  [[nodiscard]] bool is_set(Reason reason) const { return (reasons_ & reason) != 0; }

  [[nodiscard]] Room room(Change change, bool queue_full) const {
    const std::uint32_t reasons = reasons_;
    if ((reasons & kFailed) != 0) return Room::kFailed;
    // A write that waits for room makes no progress either, but its cause is known.
    if ((reasons & (kHung | kStalled)) == kHung) return Room::kHung;
    if (change == Change::kMetadata) {
      if (!queue_full) return Room::kReady;
      return (reasons & kDiskFull) != 0 ? Room::kFull : Room::kWait;
    }
    if ((reasons & (kNothingToFree | kDiskFull)) != 0) return Room::kFull;
    return reasons != 0 || queue_full ? Room::kWait : Room::kReady;
  }

  // Asks for the next announcement. Look again afterwards, or one may slip between.
  void await() { awaited_ = true; }

  void announce() {
    if (awaited_.exchange(false) && room_changed_) room_changed_();
  }

 private:
  std::function<void()> room_changed_;
  std::atomic<std::uint32_t> reasons_ = 0;
  std::atomic<bool> awaited_ = false;
};

}  // namespace lrufs::store
