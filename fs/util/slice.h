#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

#include "fs/util/event_loop.h"

namespace lrufs::cache {

// Bounds the work that is done in one go, so that waiting requests are served soon.
class Slice {
 public:
  // Whether there is time for another step.
  bool step() {
    ++steps_taken_;
    return steps_left_-- > 0 && EventLoop::Clock::now() < deadline_;
  }

  // By all slices of this thread. With it, a test can tell work that never ends.
  static std::uint64_t steps_taken() { return steps_taken_; }

 private:
  static inline thread_local std::uint64_t steps_taken_ = 0;

  int steps_left_ = test_time != nullptr ? test_time->steps_per_slice : 1024;
  EventLoop::Clock::time_point deadline_ = EventLoop::Clock::now() + std::chrono::milliseconds(10);
};

// Calls `step` until it gives false, and gives true if the slice ended first.
template <typename Step>
bool run_slice(Step&& step) {
  Slice slice;
  while (step()) {
    if (!slice.step()) return true;
  }
  return false;
}

// Work of any length, done a slice at a time with requests served in between.
class SlicedTask {
 public:
  // `step` does a little, and gives whether there may be more.
  SlicedTask(EventLoop& loop, std::function<bool()> step)
      : step_(std::move(step)), timer_(loop, [this] { run(); }) {}

  // Does one slice now, and the rest by itself.
  void run() {
    if (run_slice(step_)) run_soon();
  }
  void run_soon() { timer_.set({}); }

 private:
  std::function<bool()> step_;
  EventLoop::Timer timer_;
};

// The same for work that is done once. The loop owns `step` in between.
inline void run_in_slices(EventLoop& loop, std::function<bool()> step) {
  if (!run_slice(step)) return;
  loop.post([&loop, rest = std::move(step)]() mutable { run_in_slices(loop, std::move(rest)); });
}

}  // namespace lrufs::cache
