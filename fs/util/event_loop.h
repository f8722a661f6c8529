#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "fs/util/clock.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::cache {

// May be called on any thread.
using Done = std::function<void(Result<>)>;

// The work that the cache's thread does between requests: tasks from other threads, and timers.
// Only `post`, `await` and `wake` may be called from other threads.
class EventLoop {
 public:
  using Clock = SteadyClock;
  using Task = std::function<void()>;
  class Timer;

  EventLoop();

  // After `close` the task is dropped.
  void post(Task task);
  // Posts `start`, and blocks until it calls its `Done`. Fails with ESHUTDOWN if it is dropped.
  Result<> await(const std::function<void(const Done&)>& start);
  // Makes `wake_fd` readable. Safe in a signal handler.
  void wake();

  // Runs the tasks posted so far, and the timers that are due.
  void run_ready();
  [[nodiscard]] bool has_tasks() const { return has_tasks_.load(std::memory_order_acquire); }

  // To sleep, wait until `wake_fd` is readable or the deadline comes, and then call `woken`.
  [[nodiscard]] int wake_fd() const { return wake_fd_.get(); }
  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void woken();

  void close();

 private:
  using Timers = std::multimap<Clock::time_point, Timer*>;

  Descriptor wake_fd_;
  Timers timers_;
  std::atomic<bool> has_tasks_ = false;

  std::mutex mutex_;  // keeps a task from being posted to a loop that has just closed
  std::vector<Task> tasks_;
  bool closed_ = false;
};

// Runs an action once for each time that it is set. The action may destroy the timer.
class EventLoop::Timer {
 public:
  Timer(EventLoop& loop, Task action) : loop_(loop), action_(std::move(action)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  // Does nothing if it is set already.
  void set(Clock::duration delay);
  void cancel();

 private:
  friend class EventLoop;

  EventLoop& loop_;
  Task action_;
  std::optional<Timers::iterator> place_;
};

}  // namespace lrufs::cache
