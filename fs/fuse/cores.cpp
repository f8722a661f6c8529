#include "fs/fuse/cores.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>

namespace lrufs::fuse {

using namespace std::chrono_literals;

namespace {

// A cgroup without a quota has "max" there, or -1 in version 1. Those above it count too.
bool has_quota_in(const std::filesystem::path& hierarchy, std::filesystem::path group,
                  const char* file) {
  for (;; group = group.parent_path()) {
    long microseconds = 0;
    std::ifstream(hierarchy / group.relative_path() / file) >> microseconds;
    if (microseconds > 0) return true;
    if (!group.has_relative_path()) return false;
  }
}

}  // namespace

Cores::Cores(int allowed, std::filesystem::path root)
    : allowed_(allowed),
      root_(std::move(root)),
      load_(::open((root_ / "proc/loadavg").c_str(), O_RDONLY | O_CLOEXEC)) {}

void Cores::served(Clock::time_point now) {
  if (allowed_ < 2) return;
  if (now >= next_look_) look(now);
  // A caller that works between its requests needs a long watch, and parallel jobs a short one.
  // Under a quota no core is free of charge: once it is spent, every caller waits.
  spin_until_ = has_quota_ ? now : now + spare_looks_ * 20us;
}

void Cores::look(Clock::time_point now) {
  const int change = runnable_threads() <= allowed_ ? 2 : -1;
  spare_looks_ = std::clamp(spare_looks_ + change, 0, kLooksRemembered);
  next_look_ = now + 1ms;
  if (now < next_look_at_quota_) return;
  has_quota_ = has_quota();
  next_look_at_quota_ = now + 250ms;
}

// The file reads like "0.10 0.20 0.30 2/345 6789", where 2 threads are runnable, this one included.
int Cores::runnable_threads() const {
  std::array<char, 128> buffer{};
  int runnable = std::numeric_limits<int>::max();
  if (::pread(load_.get(), buffer.data(), buffer.size() - 1, 0) <= 0) return runnable;
  const std::string_view text = buffer.data();
  const std::size_t start = text.rfind(' ', text.find('/')) + 1;
  std::from_chars(text.data() + start, text.data() + text.size(), runnable);
  return runnable;
}

// A line reads like "0::/system.slice/x.service", or like "3:cpu,cpuacct:/x" in version 1.
bool Cores::has_quota() const {
  const std::filesystem::path mounts = root_ / "sys/fs/cgroup";
  std::ifstream lines(root_ / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (controllers.empty() && has_quota_in(mounts, group, "cpu.max")) return true;
    if ((',' + controllers + ',').find(",cpu,") != std::string::npos &&
        has_quota_in(mounts / "cpu", group, "cpu.cfs_quota_us")) {
      return true;
    }
  }
  return false;
}

}  // namespace lrufs::fuse
