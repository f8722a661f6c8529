#include "fs/util/system_processes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::size_t kMostThreadsKept = 4096;

std::string read_proc(const Descriptor& file) {
  std::string text;
  std::array<char, 4096> piece;
  for (ssize_t length = piece.size(); file && length == std::ssize(piece);) {
    length = ::pread(file.get(), piece.data(), piece.size(), std::ssize(text));
    if (length > 0) text.append(piece.data(), length);
  }
  return text;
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

// As proc(5) numbers them. Field 2, the name, ends at the last parenthesis.
std::uint64_t stat_field(std::string_view stat, int field) {
  return field_after(stat, stat.rfind(')'), field - 2);
}

// The number on the line "KEY:\t...", or 0.
std::uint64_t value_of(std::string_view text, std::string_view key, int base = 10) {
  const std::string prefix = fmt::format("\n{}:\t", key);
  const std::size_t at = text.rfind(prefix);
  std::uint64_t number = 0;
  if (at != std::string_view::npos) {
    std::from_chars(text.data() + at + prefix.size(), text.data() + text.size(), number, base);
  }
  return number;
}

constexpr std::uint64_t bit_of(int signal) {
  return std::uint64_t{1} << static_cast<unsigned>(signal - 1);
}

constexpr std::uint64_t kHarmless = bit_of(SIGCHLD) | bit_of(SIGURG) | bit_of(SIGWINCH) |
                                    bit_of(SIGCONT) | bit_of(SIGSTOP) | bit_of(SIGTSTP) |
                                    bit_of(SIGTTIN) | bit_of(SIGTTOU);

// A signal that kills stays pending while the process exits.
bool has_fatal_signal(std::string_view status) {
  const auto mask = [&](std::string_view key) { return value_of(status, key, 16); };
  // An ordinary exit sends SIGKILL to each of the other threads.
  const std::uint64_t pending = mask("ShdPnd") | (mask("SigPnd") & ~bit_of(SIGKILL));
  return (pending & ~(kHarmless | mask("SigBlk") | mask("SigIgn") | mask("SigCgt"))) != 0;
}

// Signal 0 only asks, at a fiftieth of the cost of reading /proc.
bool belongs_to(pid_t thread, pid_t process) {
  return ::syscall(SYS_tgkill, process, thread, 0) == 0 || errno == EPERM;
}

// Reading a link sends no request to the filesystem that it points into.
std::string link_in_proc(std::string_view path, std::error_code& error) {
  return std::filesystem::read_symlink(fmt::format("/proc/{}", path), error);
}

bool is_own_proc() {
  std::error_code error;
  return link_in_proc("self", error) == std::to_string(::getpid());
}

}  // namespace

SystemProcesses::SystemProcesses(std::filesystem::path mount_point)
    : has_own_proc_(is_own_proc()),
      binds_(std::move(mount_point)),
      exits_(::epoll_create1(EPOLL_CLOEXEC)) {}

pid_t SystemProcesses::of(pid_t thread) {
  if (thread <= 0) return thread;
  const auto found = known_.find(thread);
  if (found != known_.end() && belongs_to(thread, found->second)) return found->second;
  if (belongs_to(thread, thread)) return thread;

  const auto process = static_cast<pid_t>(value_of(read_proc(open(thread, "status")), "Tgid"));
  if (process == 0) return thread;
  if (known_.size() >= kMostThreadsKept) known_.clear();
  return known_[thread] = process;
}

std::optional<std::vector<gid_t>> SystemProcesses::groups_of(pid_t process) {
  constexpr std::string_view kKey = "\nGroups:";
  const std::string status = read_proc(open(process, "status"));
  const std::size_t at = status.rfind(kKey);
  if (at == std::string::npos) return std::nullopt;
  std::istringstream numbers(status.substr(at + kKey.size()));  // the next key ends them
  return std::vector<gid_t>(std::istream_iterator<gid_t>(numbers), {});
}

std::vector<std::string> SystemProcesses::bound_folders(pid_t process) {
  return binds_.seen_by(has_own_proc_ ? process : 0);
}

std::optional<int> SystemProcesses::core_of(pid_t thread) const {
  const std::string stat = read_proc(open(thread, "stat"));
  if (stat.empty()) return std::nullopt;
  return static_cast<int>(stat_field(stat, 39));
}

// The exit status is shown only to those who may trace the process. The rest is shown to all.
bool SystemProcesses::is_dying_of_signal(pid_t thread) {
  constexpr std::uint64_t kDumpedCore = 0x200;
  constexpr std::uint64_t kSignalled = 0x400;  // also a thread whose process exits normally
  if (state_of(thread) != State::kExiting) return false;
  const std::string stat = read_proc(open(thread, "stat"));
  const std::uint64_t flags = stat_field(stat, 9);
  if ((stat_field(stat, 52) & 0x7fU) != 0 || (flags & kDumpedCore) != 0) return true;
  return (flags & kSignalled) != 0 && has_fatal_signal(read_proc(open(thread, "status")));
}

// The kernel turns each fatal signal into a pending SIGKILL for every thread.
bool SystemProcesses::is_being_killed(pid_t thread) const {
  return (value_of(read_proc(open(thread, "status")), "SigPnd", 16) & bit_of(SIGKILL)) != 0;
}

bool SystemProcesses::is_interrupted(pid_t thread) {
  const std::string status = read_proc(open(thread, "status"));
  const auto mask = [&](std::string_view key) { return value_of(status, key, 16); };
  const std::uint64_t pending = mask("ShdPnd") | mask("SigPnd");
  return status.empty() || (pending & ~(kHarmless | mask("SigBlk") | mask("SigIgn"))) != 0;
}

// By inode number, since a bind mount or a hard link gives the file another path. Only devices
// and pipes are likely to have the same number.
bool SystemProcesses::may_be_redirected_to(pid_t thread, store::InodeNumber inode) {
  constexpr int kShellDescriptors = 16;
  if (const State state = state_of(thread); state != State::kRunning) {
    return state == State::kHidden;
  }
  for (int fd = 0; fd < kShellDescriptors; ++fd) {
    std::error_code error;
    const std::string path = link_in_proc(fmt::format("{}/fd/{}", thread, fd), error);
    if (error == std::errc::permission_denied) return true;
    const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
    if (!path.starts_with('/') || is_device) continue;
    const std::string info = read_proc(open(thread, fmt::format("fdinfo/{}", fd)));
    const bool writes = (value_of(info, "flags", 8) & O_ACCMODE) != O_RDONLY;
    if (writes && store::InodeNumber{value_of(info, "ino")} == inode) return true;
  }
  return false;
}

bool SystemProcesses::has_run_since(pid_t process, store::Timestamp time) {
  if (const State state = state_of(process); state != State::kRunning) {
    return state == State::kInExec;
  }
  timespec uptime{};
  ::clock_gettime(CLOCK_BOOTTIME, &uptime);
  const store::Timestamp booted = now() - (uptime.tv_sec * kSecond) - uptime.tv_nsec;
  const auto ticks = static_cast<std::int64_t>(stat_field(read_proc(open(process, "stat")), 22));
  return booted + (ticks * (kSecond / ::sysconf(_SC_CLK_TCK))) <= time + kSecond;
}

bool SystemProcesses::watch(pid_t process) {
  if (process <= 0) return false;
  if (pidfds_.contains(process)) return true;
  Descriptor pidfd(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = process}};
  if (!pidfd || ::epoll_ctl(exits_.get(), EPOLL_CTL_ADD, pidfd.get(), &event) != 0) return false;
  pidfds_.emplace(process, std::move(pidfd));
  return true;
}

// A put has four requests that ask. An exit itself takes longer than the pause between two looks.
std::vector<pid_t> SystemProcesses::take_exited() {
  constexpr int kBatch = 64;
  constexpr std::chrono::microseconds kPause{100};
  const auto time = std::chrono::steady_clock::now();
  if (time < next_look_for_exits_) return {};
  next_look_for_exits_ = time + kPause;
  std::vector<pid_t> exited;
  std::array<epoll_event, kBatch> events;
  for (int count = kBatch; count == kBatch && !pidfds_.empty();) {
    count = ::epoll_wait(exits_.get(), events.data(), kBatch, 0);
    for (int index = 0; index < count; ++index) {
      exited.push_back(pid_t{events[index].data.fd});
      pidfds_.erase(exited.back());
    }
  }
  return exited;
}

// A create holds its directory's lock, for which all other writers wait. So a thread is looked at
// only once, unless it changes its user.
void SystemProcesses::check_visible(pid_t thread, uid_t user) {
  if (checked_.size() >= kMostThreadsKept) checked_.clear();
  if (warning_ || !checked_.emplace(thread, user).second) return;
  if (state_of(thread) == State::kHidden) {
    warning_ =
        "some writers are in another pid namespace, or /proc hides them. A killed one's "
        "half-written file stays, each open of an atomic file counts as another process's, and a "
        "program keeps its folder for up to an hour after it last opened a file there, whether it "
        "runs or not. "
        "Run lrufs in the pid namespace of its users, or above it, with that namespace's /proc";
  } else {
    std::error_code error;
    link_in_proc(fmt::format("{}/exe", thread), error);
    if (error != std::errc::permission_denied) return;
    warning_ =
        "lrufs has no right to read some writers' /proc folders. A killed one may be missed, and "
        "a file that a shell redirects to evicts only after its last close. Give the daemon "
        "CAP_SYS_PTRACE, or the user and group of its writers";
  }
  spdlog::warn("{}", *warning_);
}

// An exiting thread lets go of its memory before its files, and one in exec has no code yet.
SystemProcesses::State SystemProcesses::state_of(pid_t thread) {
  std::string pages = thread == latest_ ? read_proc(statm_) : std::string();
  if (pages.empty()) {
    latest_ = thread;
    statm_ = open(thread, "statm");
    pages = read_proc(statm_);
  }
  if (pages.empty()) return State::kHidden;
  if (pages.starts_with("0 ")) return State::kExiting;
  return field_after(pages, 0, 3) > 0 ? State::kRunning : State::kInExec;
}

Descriptor SystemProcesses::open(pid_t thread, std::string_view file) const {
  if (thread <= 0 || !has_own_proc_) return {};
  return Descriptor(::open(fmt::format("/proc/{}/{}", thread, file).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace lrufs::cache
