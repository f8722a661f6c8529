#include "fs/cache/processes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <csignal>
#include <string>

#include "store/descriptor.h"

namespace lrufs::cache {
namespace {

std::string read_proc(pid_t thread, std::string_view file) {
  const Descriptor fd(
      ::open(fmt::format("/proc/{}/{}", thread, file).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 2048> text{};
  const ssize_t length = fd ? ::read(fd.get(), text.data(), text.size()) : 0;
  return {text.data(), length > 0 ? static_cast<std::size_t>(length) : 0};
}

// The number that follows the last `prefix`, or 0.
int number_after(std::string_view text, std::string_view prefix) {
  const std::size_t at = text.rfind(prefix);
  int number = 0;
  if (at != std::string_view::npos) {
    std::from_chars(text.data() + at + prefix.size(), text.data() + text.size(), number);
  }
  return number;
}

// Signal 0 only asks, at a fiftieth of the cost of reading /proc.
bool belongs_to(pid_t thread, pid_t process) {
  return ::tgkill(process, thread, 0) == 0 || errno == EPERM;
}

}  // namespace

pid_t Processes::of(pid_t thread) {
  constexpr std::size_t kMostKnown = 4096;
  if (thread <= 0) return thread;
  const auto found = known_.find(thread);
  if (found != known_.end() && belongs_to(thread, found->second)) return found->second;
  if (belongs_to(thread, thread)) return thread;

  const pid_t process = number_after(read_proc(thread, "status"), "\nTgid:\t");
  if (process == 0) return thread;
  if (known_.size() >= kMostKnown) known_.clear();
  return known_[thread] = process;
}

bool is_dying_of_signal(pid_t thread) {
  if (thread <= 0) return false;
  // An exiting thread lets go of its program before its files. Asking that is the cheap test.
  char first = 0;
  if (::readlink(fmt::format("/proc/{}/exe", thread).c_str(), &first, 1) >= 0) return false;

  // Field 52 is the exit status. Field 2, the name, ends at the last parenthesis.
  const std::string stat = read_proc(thread, "stat");
  std::size_t at = stat.rfind(')');
  for (int field = 2; field < 52 && at != std::string::npos; ++field) at = stat.find(' ', at + 1);
  if (at == std::string::npos) return false;
  int status = 0;
  std::from_chars(stat.data() + at + 1, stat.data() + stat.size(), status);
  return (status & 0x7f) != 0;
}

// The kernel turns each fatal signal into a pending SIGKILL for every thread.
bool is_being_killed(pid_t thread) {
  constexpr std::string_view kField = "\nSigPnd:\t";
  const std::string status = read_proc(thread, "status");
  const std::size_t at = status.find(kField);
  if (at == std::string::npos) return false;
  std::uint64_t pending = 0;
  std::from_chars(status.data() + at + kField.size(), status.data() + status.size(), pending, 16);
  return (pending >> (SIGKILL - 1) & 1U) != 0;
}

// Reading the link sends no request to the filesystem; a stat through it would deadlock.
bool is_redirected_to(pid_t process, std::string_view name) {
  constexpr int kShellDescriptors = 12;
  const std::string ending = fmt::format("/{}", name);
  std::array<char, PATH_MAX> target{};
  for (int fd = 0; fd < kShellDescriptors; ++fd) {
    const std::string link = fmt::format("/proc/{}/fd/{}", process, fd);
    const ssize_t length = ::readlink(link.c_str(), target.data(), target.size());
    if (length > 0 && std::string_view(target.data(), length).ends_with(ending)) return true;
  }
  return false;
}

}  // namespace lrufs::cache
