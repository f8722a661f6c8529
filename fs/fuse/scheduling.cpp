#include "fs/fuse/scheduling.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace lrufs::fuse {

using namespace std::chrono_literals;

void prefer_short_slices() {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};  // struct sched_attr, which older C libraries lack
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.runtime = std::chrono::nanoseconds(100us).count();
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

Spinner::Spinner() : load_(::open("/proc/loadavg", O_RDONLY | O_CLOEXEC)) {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores_ = CPU_COUNT(&allowed);
}

void Spinner::served() {
  constexpr int kLooksRemembered = 8;
  const Clock::time_point now = Clock::now();
  if (now >= next_look_) {
    spare_looks_ = std::clamp(spare_looks_ + (has_core_to_spare() ? 2 : -1), 0, kLooksRemembered);
    next_look_ = now + 1ms;
  }
  if (spare_looks_ > 0) spin_until_ = now + 50us;
}

// The file reads like "0.10 0.20 0.30 2/345 6789", where 2 threads are runnable, this one included.
bool Spinner::has_core_to_spare() const {
  std::array<char, 128> buffer{};
  if (cores_ < 2 || ::pread(load_.get(), buffer.data(), buffer.size() - 1, 0) <= 0) return false;
  const std::string_view text = buffer.data();
  const std::size_t start = text.rfind(' ', text.find('/')) + 1;
  int runnable = 0;
  std::from_chars(text.data() + start, text.data() + text.size(), runnable);
  return runnable <= cores_;
}

}  // namespace lrufs::fuse
