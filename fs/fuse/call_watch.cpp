#include "fs/fuse/call_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "fs/report/words.h"

namespace lrufs::fuse {

CallWatch::Counter& CallWatch::begin(std::chrono::milliseconds allowance) {
  const auto second = std::chrono::ceil<std::chrono::seconds>(Clock::now());
  const auto [cohort, is_new] = calls_.try_emplace({second, allowance}, 0);
  ++cohort->second;
  if (is_new) {
    std::erase_if(calls_,
                  [&](const auto& each) { return each.first.first < second && each.second == 0; });
  }
  return cohort->second;
}

std::size_t CallWatch::unanswered() const {
  std::size_t sum = 0;
  for (const auto& [cohort, count] : calls_) sum += count;
  return sum;
}

void CallWatch::note_round(bool has_work, Clock::time_point now) {
  busy_since_ = has_work ? std::optional(busy_since_.value_or(now)) : std::nullopt;
}

std::optional<std::string> CallWatch::complaint() const {
  const auto stalled_for = [&, now = Clock::now()](Clock::time_point start) {
    return now - std::max(start, progressed_at_);
  };
  std::size_t stuck = 0;
  for (const auto& [cohort, count] : calls_) {
    if (stalled_for(cohort.first) >= kTooLong + cohort.second) stuck += count;
  }
  if (stuck == 0 && (!busy_since_ || stalled_for(*busy_since_) < kTooLong)) return std::nullopt;
  return fmt::format(
      "{} for over {} s without progress; see whether the store's disk answers, or else run "
      "'kill -9 {}' and mount again",
      stuck > 0 ? report::count_text(stuck, "call has been stuck", "calls have been stuck")
                : "the daemon has been spinning",
      kTooLong.count(), ::getpid());
}

}  // namespace lrufs::fuse
