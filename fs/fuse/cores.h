#pragma once

#include <chrono>
#include <filesystem>

#include "store/util/descriptor.h"
#include "store/util/scheduling.h"

namespace lrufs::fuse {

// Says what the daemon may do with cores that nothing else wants.
class Cores {
 public:
  using Clock = std::chrono::steady_clock;

  // `root` holds `proc` and `sys`.
  explicit Cores(int allowed = allowed_core_count(), std::filesystem::path root = "/");

  // Call after answering, when the caller is runnable again.
  void served(Clock::time_point now);
  [[nodiscard]] bool has_spare() const { return spare_looks_ > kLooksRemembered / 2; }
  // Whether to watch for the next request without sleeping. Waking a sleeping core takes longer
  // than serving a request, and the next one is often microseconds away.
  [[nodiscard]] bool should_spin(Clock::time_point now) const { return now < spin_until_; }

 private:
  // A thread that is runnable for a moment changes little.
  static constexpr int kLooksRemembered = 8;

  void look(Clock::time_point now);
  [[nodiscard]] int runnable_threads() const;
  [[nodiscard]] bool has_quota() const;

  int allowed_;
  std::filesystem::path root_;
  Descriptor load_;
  int spare_looks_ = 0;
  bool has_quota_ = false;
  Clock::time_point next_look_;
  Clock::time_point next_look_at_quota_;
  Clock::time_point spin_until_;
};

}  // namespace lrufs::fuse
