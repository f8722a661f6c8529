#pragma once

#include <chrono>

#include "store/util/descriptor.h"

namespace lrufs::fuse {

// Says whether to watch for the next request without sleeping. Waking a sleeping core takes longer
// than serving a request, and a caller's next request is often microseconds away. But spinning
// only pays on a core that nothing else wants.
class Spinner {
 public:
  using Clock = std::chrono::steady_clock;

  // `load` is a file like /proc/loadavg.
  explicit Spinner(int cores = allowed_cores(), const char* load = "/proc/loadavg");

  // Call after answering, when the caller is runnable again.
  void served(Clock::time_point now);
  [[nodiscard]] bool should_spin(Clock::time_point now) const { return now < spin_until_; }

 private:
  static int allowed_cores();
  [[nodiscard]] bool has_core_to_spare() const;

  int cores_;
  Descriptor load_;
  int spare_looks_ = 0;  // a thread that is runnable for a moment does not end the spinning
  Clock::time_point next_look_;
  Clock::time_point spin_until_;
};

}  // namespace lrufs::fuse
