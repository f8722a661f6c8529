#include "fs/fuse/turn_rules.h"

#include <algorithm>

namespace lrufs::fuse {

using namespace std::chrono_literals;

namespace {

bool is_large(const fuse_in_header& request) {
  constexpr std::uint32_t kLarge = 120U << 10U;
  if (request.opcode != FUSE_READ) return request.len > kLarge;
  return reinterpret_cast<const fuse_read_in*>(&request + 1)->size > kLarge;
}

}  // namespace

// The kernel sends releases and forgets in nobody's name.
void TurnRules::note(const fuse_in_header& request) {
  const auto thread = static_cast<pid_t>(request.pid);
  if (is_large(request) || (thread != 0 && thread != caller_)) {
    caller_ = thread;
    run_ = 0;
    is_broken_ = true;
  } else if (thread != 0) {
    ++run_;
    ++served_;
  }
}

void TurnRules::end(Clock::time_point now, Clock::duration delay) {
  run_ = 0;
  run_needed_ = std::clamp(served_ < kWorthwhile ? run_needed_ * 2 : run_needed_ / 2, kShortestRun,
                           kLongestRun);
  // Callers waited that long for a thread that got no core. That may take a hundredth of the time.
  if (delay > 2ms) not_before_ = now + std::min<Clock::duration>(delay * 100, 10s);
}

}  // namespace lrufs::fuse
