#include "tests/support/waiting.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace lrufs::test {

using std::chrono::steady_clock;

bool eventually(const std::function<bool()>& holds, Duration limit) {
  const auto deadline = steady_clock::now() + limit;
  for (Duration pause(1); !holds(); pause = std::min(2 * pause, Duration(20))) {
    if (steady_clock::now() > deadline) return holds();
    std::this_thread::sleep_for(pause);
  }
  return true;
}

Gate::Gate()
    : semaphore_(static_cast<sem_t*>(::mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
  if (semaphore_ == MAP_FAILED || ::sem_init(semaphore_, /*pshared=*/1, 0) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a gate");
  }
}

Gate::~Gate() {
  ::munmap(semaphore_, sizeof(sem_t));
}

void Gate::open() {
  ::sem_post(semaphore_);
}

bool Gate::wait(Duration limit) {
  // glibc 2.28 cannot wait by the steady clock.
  const std::chrono::nanoseconds end =
      (std::chrono::system_clock::now() + limit).time_since_epoch();
  const timespec deadline{end.count() / std::nano::den, end.count() % std::nano::den};
  while (::sem_timedwait(semaphore_, &deadline) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

Watchdog::Watchdog(Duration limit, std::function<void()> rescue)
    : thread_([this, limit, rescue = std::move(rescue)] {
        if (done_.wait(limit)) return;
        rescue();
        if (done_.wait(kPatience)) return;
        std::fputs("The test hangs, and could not be rescued.\n", stderr);
        std::abort();
      }) {}

Watchdog::~Watchdog() {
  done_.open();
  thread_.join();
}

}  // namespace lrufs::test
