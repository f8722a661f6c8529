#include "fs/util/exit_watcher.h"

#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace lrufs::cache {

ExitWatcher::ExitWatcher() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {}

bool ExitWatcher::watch(pid_t process) {
  if (process <= 0) return false;
  Descriptor pidfd(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = process}};
  if (!pidfd || ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, pidfd.get(), &event) != 0) return false;
  pidfds_.insert_or_assign(process, std::move(pidfd));
  return true;
}

std::vector<pid_t> ExitWatcher::take_exited() {
  constexpr int kBatch = 64;
  std::vector<pid_t> exited;
  std::array<epoll_event, kBatch> events;
  for (int count = kBatch; count == kBatch && !pidfds_.empty();) {
    count = ::epoll_wait(epoll_.get(), events.data(), kBatch, 0);
    for (int index = 0; index < count; ++index) {
      exited.push_back(pid_t{events[index].data.fd});
      pidfds_.erase(exited.back());
    }
  }
  return exited;
}

}  // namespace lrufs::cache
