#include "fs/fuse/turns.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <optional>

#include "store/util/scheduling.h"

namespace lrufs::fuse {
namespace {

constexpr int kSleepsApart = 2;  // so many in a row suggest that the caller is on another core
constexpr int kWatchMilliseconds = 1;

bool take(const Descriptor& event, int milliseconds) {
  pollfd ready{event.get(), POLLIN, 0};
  eventfd_t count = 0;
  return ::poll(&ready, 1, milliseconds) > 0 && ::eventfd_read(event.get(), &count) == 0;
}

// Leaving SCHED_IDLE takes a privilege.
void try_policy(pthread_t thread, int policy) {
  const sched_param none{};
  ::pthread_setschedparam(thread, policy, &none);
}

}  // namespace

Turns::Turns(std::function<bool()> round, std::function<void()> wake)
    : round_(std::move(round)),
      wake_(std::move(wake)),
      offer_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      return_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  // An admin who chose a class for the daemon keeps it.
  if (!offer_ || !return_ || ::sched_getscheduler(0) != SCHED_OTHER) return;
  companion_ = std::thread([this] { accompany(); });
  ::pthread_setname_np(companion_.native_handle(), "companion");
}

Turns::~Turns() {
  if (!companion_.joinable()) return;
  free_companion();
  is_closing_ = true;
  ::eventfd_write(offer_.get(), 1);
  companion_.join();
}

void Turns::note(const fuse_in_header& request) {
  rules_.note(request);
  if (!is_taking()) return;
  requests_.fetch_add(1, std::memory_order_relaxed);
  if (request.pid == 0 || !rules_.goes_on()) return;
  sleeps_in_a_row_ = std::exchange(has_slept_, false) ? sleeps_in_a_row_ + 1 : 0;
  // These can come from within exec, which holds a lock that a look at the caller needs.
  const bool may_be_in_exec = request.opcode == FUSE_FLUSH || request.opcode == FUSE_READ ||
                              request.opcode == FUSE_GETATTR || request.opcode == FUSE_GETXATTR ||
                              request.opcode == FUSE_RELEASE || request.opcode == FUSE_RELEASEDIR;
  if (!may_be_in_exec && (core_ < 0 || sleeps_in_a_row_ >= kSleepsApart)) follow_caller();
}

void Turns::take_if_due() {
  if (!companion_.joinable() || !rules_.is_due()) return;
  rules_.begin();
  is_ending_ = false;
  ::eventfd_write(offer_.get(), 1);
  const Clock::duration delay = watch();
  free_companion();
  core_ = -1;
  rules_.end(delay);
}

void Turns::accompany() {
  while (true) {
    if (!take(offer_, -1)) continue;
    if (is_closing_) return;
    try_policy(::pthread_self(), SCHED_IDLE);
    while (!should_end() && round_()) {
    }
    ::eventfd_write(return_.get(), 1);
  }
}

void Turns::follow_caller() {
  sleeps_in_a_row_ = 0;
  const std::optional<int> core = processes_.core_of(rules_.caller());
  if (core == core_.load()) return;
  const cpu_set_t allowed = allowed_cores();
  if (!core || !CPU_ISSET(*core, &allowed)) {
    is_ending_ = true;
    return;
  }
  cpu_set_t only{};
  CPU_SET(*core, &only);
  core_ = *core;
  ::sched_setaffinity(0, sizeof only, &only);
}

Turns::Clock::duration Turns::watch() {
  for (std::uint64_t seen = requests_;;) {
    if (take(return_, kWatchMilliseconds)) return {};
    const std::uint64_t before = std::exchange(seen, requests_);
    if (seen == before) break;
  }
  const Clock::time_point told = Clock::now();
  if (take(offer_, 0)) return {};
  is_ending_ = true;
  wake_();
  do {
    free_companion();
  } while (!take(return_, kWatchMilliseconds));
  return Clock::now() - told;
}

// Whatever runs on its core, such as the caller, would keep it from going on.
void Turns::free_companion() {
  try_policy(companion_.native_handle(), SCHED_OTHER);
  cpu_set_t others = allowed_cores();
  if (const int core = core_; core >= 0) CPU_CLR(core, &others);
  ::pthread_setaffinity_np(companion_.native_handle(), sizeof others, &others);
}

}  // namespace lrufs::fuse
