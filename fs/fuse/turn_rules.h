#pragma once

#include <linux/fuse.h>
#include <sys/types.h>

#include <cstdint>

#include "fs/fuse/turn_trial.h"
#include "fs/util/clock.h"

namespace lrufs::fuse {

// Says when to take turns with a caller: while one thread alone sends small requests, and if that
// has proved faster. A second caller would have to wait while the first one computes, and large
// requests gain from two cores.
class TurnRules {
 public:
  using Clock = cache::SteadyClock;

  static constexpr std::uint64_t kShortestRun = 8;
  static constexpr std::uint64_t kLongestRun = 1024;
  // A turn that serves fewer requests costs more than it saves.
  static constexpr std::uint64_t kWorthwhile = 16;
  static constexpr std::uint64_t kLap = 128;

  // The request's arguments follow its header.
  void note(const fuse_in_header& request);
  [[nodiscard]] bool is_due() const {
    return trial_.wants_turn() && run_ >= run_needed_ && Clock::now() >= not_before_;
  }
  [[nodiscard]] pid_t caller() const { return caller_; }

  void begin();
  [[nodiscard]] bool is_in_turn() const { return is_in_turn_; }
  [[nodiscard]] bool goes_on() const { return !is_broken_ && trial_.wants_turn(); }
  // `delay` is how long the turn took to end once it was told to.
  void end(Clock::duration delay);

 private:
  TurnTrial trial_;
  pid_t caller_ = 0;
  std::uint64_t run_ = 0;  // its small requests in a row, since a turn began or ended
  std::uint64_t run_needed_ = kShortestRun;
  std::uint64_t served_ = 0;  // in this turn
  bool is_in_turn_ = false;
  bool is_broken_ = false;
  Clock::time_point lap_began_;
  Clock::time_point not_before_;
};

}  // namespace lrufs::fuse
