#include "fs/util/processes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <csignal>
#include <string>

namespace lrufs::cache {
namespace {

Descriptor open_proc(pid_t thread, std::string_view file) {
  return Descriptor(::open(fmt::format("/proc/{}/{}", thread, file).c_str(), O_RDONLY | O_CLOEXEC));
}

std::string read_proc(const Descriptor& file) {
  std::array<char, 2048> text;
  const ssize_t length = file ? ::pread(file.get(), text.data(), text.size(), 0) : 0;
  return {text.data(), length > 0 ? static_cast<std::size_t>(length) : 0};
}

std::string read_proc(pid_t thread, std::string_view file) {
  return read_proc(open_proc(thread, file));
}

// The number after the `count`th space from `at`, or 0.
std::uint64_t field_after(std::string_view text, std::size_t at, int count) {
  for (; count > 0 && at != std::string_view::npos; --count) at = text.find(' ', at + 1);
  std::uint64_t number = 0;
  if (at != std::string_view::npos) {
    std::from_chars(text.data() + at + 1, text.data() + text.size(), number);
  }
  return number;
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

// An exiting thread lets go of its memory before its files, and one in exec has no code yet.
Processes::State Processes::state_of(pid_t thread) {
  if (thread <= 0) return State::kOutOfReach;
  std::string pages = thread == watched_ ? read_proc(statm_) : std::string();
  if (pages.empty()) {
    watched_ = thread;
    statm_ = open_proc(thread, "statm");
    pages = read_proc(statm_);
  }
  if (pages.starts_with("0 ")) return State::kExiting;
  return field_after(pages, 0, 3) > 0 ? State::kRunning : State::kOutOfReach;
}

bool Processes::is_dying_of_signal(pid_t thread) {
  if (state_of(thread) != State::kExiting) return false;
  // Field 52 is the exit status. Field 2, the name, ends at the last parenthesis.
  const std::string stat = read_proc(thread, "stat");
  return (field_after(stat, stat.rfind(')'), 50) & 0x7fU) != 0;
}

// Reading the link sends no request to the filesystem; a stat through it would deadlock.
bool Processes::is_redirected_to(pid_t thread, std::string_view path) {
  constexpr int kShellDescriptors = 16;
  if (state_of(thread) != State::kRunning) return false;
  std::array<char, PATH_MAX> target{};
  for (int fd = 0; fd < kShellDescriptors; ++fd) {
    const std::string link = fmt::format("/proc/{}/fd/{}", thread, fd);
    const ssize_t length = ::readlink(link.c_str(), target.data(), target.size());
    if (length > 0 && std::string_view(target.data(), length) == path) return true;
  }
  return false;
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

}  // namespace lrufs::cache
