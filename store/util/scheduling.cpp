#include "store/util/scheduling.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <thread>

namespace lrufs {

cpu_set_t allowed_cores() {
  cpu_set_t allowed{};
  ::sched_getaffinity(::getpid(), sizeof allowed, &allowed);
  return allowed;
}

int allowed_core_count() {
  const cpu_set_t allowed = allowed_cores();
  return CPU_COUNT(&allowed);
}

bool set_time_slice(std::chrono::nanoseconds slice) {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::int64_t runtime, deadline, period;
  } attributes{};  // struct sched_attr, which older C libraries lack
  const auto read = [&] {
    return ::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0;
  };
  if (!read() || attributes.policy != SCHED_OTHER) return false;
  attributes.runtime = slice.count();
  return ::syscall(SYS_sched_setattr, 0, &attributes, 0) == 0 && read() &&
         attributes.runtime == slice.count();
}

// A yield forfeits what is left of the slice. With a long one, a busy machine would starve the
// work.
void yield_if_due() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kSlice{200};
  thread_local const bool has_short_slice = set_time_slice(kSlice);
  thread_local Clock::time_point due;
  if (!has_short_slice || Clock::now() < due) return;
  std::this_thread::yield();
  due = Clock::now() + kSlice;
}

}  // namespace lrufs
