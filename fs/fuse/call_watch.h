#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "fs/util/clock.h"

namespace lrufs::fuse {

// Counts the calls that are not answered yet, and tells when the daemon is stuck though its request
// thread still answers commands. Only that thread calls it.
//
// Calls that begin in the same second share a counter, so a call costs no lock and no allocation.
class CallWatch {
 public:
  using Clock = cache::SteadyClock;
  using Counter = std::atomic<std::size_t>;

  // Longer than any wait that has a time limit of its own, apart from --wait.
  static constexpr std::chrono::seconds kTooLong{30};

  // Any thread takes one off the counter when it has answered, and may not touch it again. The call
  // may wait for `allowance` on top of kTooLong.
  Counter& begin(std::chrono::milliseconds allowance);
  [[nodiscard]] std::size_t unanswered() const;

  // Work that calls may be waiting for has advanced, so all waits count from now.
  void note_progress(Clock::time_point now) { progressed_at_ = now; }
  // Whether the thread has work of its own to go on with, at the end of each of its rounds.
  void note_round(bool has_work, Clock::time_point now);

  // What is stuck, and the fix.
  [[nodiscard]] std::optional<std::string> complaint() const;

 private:
  // When they began, and their allowance.
  using Cohort = std::pair<Clock::time_point, std::chrono::milliseconds>;

  std::map<Cohort, Counter> calls_;
  Clock::time_point progressed_at_;
  std::optional<Clock::time_point> busy_since_;
};

}  // namespace lrufs::fuse
