#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

namespace lrufs::store {

// Wakes one thread that has nothing to do. A ring that comes while it works is not lost.
class Alarm {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Cause { kRung, kDeadline, kStopped };

  void ring() { raise(rung_); }
  void stop() { raise(stopped_); }

  // Sleeps until it is rung or the deadline comes.
  Cause wait(std::optional<Clock::time_point> deadline) {
    std::unique_lock lock(mutex_);
    const auto raised = [&] { return rung_ || stopped_; };
    if (deadline) {
      changed_.wait_until(lock, *deadline, raised);
    } else {
      changed_.wait(lock, raised);
    }
    if (stopped_) return Cause::kStopped;
    return std::exchange(rung_, false) ? Cause::kRung : Cause::kDeadline;
  }

 private:
  void raise(bool& flag) {
    {
      const std::lock_guard lock(mutex_);
      flag = true;
    }
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
  bool stopped_ = false;
};

}  // namespace lrufs::store
