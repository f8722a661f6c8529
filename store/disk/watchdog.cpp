#include "store/disk/watchdog.h"

#include <pthread.h>

#include <chrono>
#include <utility>

namespace lrufs::store {
namespace {

// Ticks are counted, and not time, so that a process that was suspended does not seem hung.
constexpr std::chrono::milliseconds kTick{250};
constexpr int kTicksUntilHung = 21;  // the first may come at once

}  // namespace

Watchdog::Watchdog(Backpressure& backpressure)
    : backpressure_(backpressure), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Watchdog::begin() {
  const std::lock_guard lock(mutex_);
  ++under_way_;
  if (std::exchange(asleep_, false)) work_began_.notify_one();
}

void Watchdog::end() {
  const std::lock_guard lock(mutex_);
  --under_way_;
  if (std::exchange(ticks_, 0) >= kTicksUntilHung) backpressure_.set(Backpressure::kHung, false);
}

void Watchdog::run(const std::stop_token& stop) {
  ::pthread_setname_np(::pthread_self(), "lrufs-watchdog");
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    asleep_ = under_way_ == 0;
    if (!asleep_ && ++ticks_ == kTicksUntilHung) backpressure_.set(Backpressure::kHung, true);
    work_began_.wait(lock, stop, [&] { return !asleep_; });
    work_began_.wait_for(lock, stop, kTick, [] { return false; });
  }
}

}  // namespace lrufs::store
