#pragma once

#include <linux/fuse.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>

namespace lrufs::fuse {

// Says when taking turns with a caller pays: while one thread alone sends small requests. A second
// caller would have to wait while the first one computes, and large requests gain from two cores.
class TurnRules {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::uint64_t kShortestRun = 8;
  static constexpr std::uint64_t kLongestRun = 1024;
  // A turn that serves fewer requests costs more than it saves.
  static constexpr std::uint64_t kWorthwhile = 16;

  // The request's arguments follow its header.
  void note(const fuse_in_header& request);
  [[nodiscard]] bool is_due(Clock::time_point now) const {
    return run_ >= run_needed_ && now >= not_before_;
  }
  [[nodiscard]] pid_t caller() const { return caller_; }

  void begin() {
    served_ = 0;
    is_broken_ = false;
  }
  [[nodiscard]] bool goes_on() const { return !is_broken_; }
  // `delay` is how long the turn took to end once it was told to.
  void end(Clock::time_point now, Clock::duration delay);

 private:
  pid_t caller_ = 0;
  std::uint64_t run_ = 0;  // its small requests in a row
  std::uint64_t run_needed_ = kShortestRun;
  std::uint64_t served_ = 0;  // in this turn
  bool is_broken_ = false;
  Clock::time_point not_before_;
};

}  // namespace lrufs::fuse
