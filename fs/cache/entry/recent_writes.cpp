#include "fs/cache/entry/recent_writes.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "fs/cache/entry/folder_writers.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::size_t kMostWrites = 256;
constexpr std::ptrdiff_t kContainersOfProcess = 4;
// Long enough to download the next file of a value under a temporary name.
constexpr std::uint64_t kContainerPendingMs = 3'600'000;

}  // namespace

bool may_be_running(pid_t process) {
  return process == 0 || ::kill(process, 0) == 0 || errno != ESRCH;
}

// A thread has one single file pending.
void RecentWrites::note(const Item& entry, pid_t process, pid_t thread) {
  const bool is_single = as_container(entry) == nullptr;
  const auto is_rival = [&](const Write& write) {
    return write.is_single == is_single &&
           (is_single ? write.thread == thread : write.process == process);
  };
  std::erase_if(writes_,
                [&](const Write& write) { return write.entry == entry.number && is_rival(write); });
  if (std::ranges::count_if(writes_, is_rival) >= (is_single ? 1 : kContainersOfProcess)) {
    writes_.erase(std::ranges::find_if(writes_, is_rival));
  }
  if (writes_.size() == kMostWrites) {
    std::erase_if(writes_, [](const Write& write) { return !may_be_running(write.process); });
    if (writes_.size() > kMostWrites * 3 / 4)
      writes_.erase(writes_.begin(), writes_.begin() + (kMostWrites / 4));
  }
  writes_.push_back({entry.number, process, thread, is_single});
}

bool RecentWrites::is_pending(const Item& entry) const {
  return std::ranges::any_of(writes_, [&](const Write& write) {
    return write.entry == entry.number &&
           !is_older(entry.used_at, write.is_single ? kOneGoMs : kContainerPendingMs) &&
           may_be_running(write.process);
  });
}

bool RecentWrites::has_written(pid_t thread) const {
  return std::ranges::find(writes_, thread, &Write::thread) != writes_.end();
}

}  // namespace lrufs::cache
