#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

namespace lrufs::store {

// Wakes one thread that has nothing to do. A notification that comes while it works is not lost.
class Wakeup {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Cause { kNotified, kDeadline, kStopped };

  void notify() { raise(notified_); }
  void stop() { raise(stopped_); }

  // Sleeps until it is notified or the deadline comes.
  Cause wait(std::optional<Clock::time_point> deadline) {
    std::unique_lock lock(mutex_);
    const auto raised = [&] { return notified_ || stopped_; };
    if (deadline) {
      changed_.wait_until(lock, *deadline, raised);
    } else {
      changed_.wait(lock, raised);
    }
    if (stopped_) return Cause::kStopped;
    return std::exchange(notified_, false) ? Cause::kNotified : Cause::kDeadline;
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
  bool notified_ = false;
  bool stopped_ = false;
};

}  // namespace lrufs::store
