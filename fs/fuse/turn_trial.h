#pragma once

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <optional>

namespace lrufs::fuse {

// Finds out whether taking turns is faster than answering from another core. That depends on the
// machine, and in a virtual one on its host's load. So it times laps of one caller's requests, now
// and then runs one lap in the other way, and compares laps that follow each other.
class TurnTrial {
 public:
  using Duration = std::chrono::steady_clock::duration;

  [[nodiscard]] bool wants_turn() const { return (lead_ > 0) != is_trying_other_; }

  void note_lap(bool in_turn, Duration time) {
    if (last_ && last_->in_turn != in_turn) {
      lead_ = std::clamp(lead_ + ((time < last_->time) == in_turn ? 1 : -1), -kSure, kSure);
    }
    last_ = {in_turn, time};
    laps_ = in_turn == (lead_ > 0) ? laps_ + 1 : 0;
    is_trying_other_ = laps_ >= (std::abs(lead_) == kSure ? kLapsWhenSure : kLapsInDoubt);
  }

  // The next lap is of other work.
  void note_break() {
    last_.reset();
    is_trying_other_ = false;
  }

 private:
  static constexpr int kSure = 4;
  static constexpr int kLapsWhenSure = 64;
  static constexpr int kLapsInDoubt = 4;

  struct Lap {
    bool in_turn = false;
    Duration time{};
  };

  int lead_ = 0;  // the comparisons that turns have won, less those that they have lost
  int laps_ = 0;  // in a row, in the way that leads
  bool is_trying_other_ = false;
  std::optional<Lap> last_;
};

}  // namespace lrufs::fuse
