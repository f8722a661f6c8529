#include "fs/daemon/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "fs/util/folders.h"

namespace lrufs::daemon {

void close_all_but(const std::set<int>& owned) {
  for (const std::filesystem::path& link : paths_in("/proc/self/fd")) {
    const int descriptor = std::stoi(link.filename());
    if (descriptor > STDERR_FILENO && !owned.contains(descriptor)) ::close(descriptor);
  }
}

CapturedErrors::CapturedErrors() : file_(::memfd_create("errors", MFD_CLOEXEC)) {}

std::string CapturedErrors::text() const {
  std::string text(8192, '\0');
  text.resize(std::max<ssize_t>(::pread(descriptor(), text.data(), text.size(), 0), 0));
  while (text.ends_with('\n')) text.pop_back();
  std::ranges::replace(text, '\n', ' ');
  return text;
}

void send_to_null(int descriptor) {
  const Descriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  ::dup2(null.get(), descriptor);
}

Result<Forked> fork_child(const Descriptor& shared) {
  auto ends = control::Channel::pair();
  if (!ends) return fail(ends.error());
  Forked forked{0, std::move(ends->first)};
  forked.pid = ::fork();
  if (forked.pid < 0) return fail_system(errno, "cannot start a process");
  if (forked.pid > 0) return forked;
  std::swap(forked.channel, ends->second);
  send_to_null(STDIN_FILENO);
  send_to_null(STDOUT_FILENO);
  ::dup2(forked.errors.descriptor(), STDERR_FILENO);
  close_all_but({forked.channel.descriptor(), forked.errors.descriptor(), ends->second.descriptor(),
                 shared.get()});
  return forked;
}

Result<ChildTask> ChildTask::fork(const ChildWork& work, const Descriptor& shared) {
  Result<Forked> child = fork_child(shared);
  if (!child) return fail(child.error());
  if (child->pid > 0) return ChildTask(std::move(*child));
  constexpr std::chrono::milliseconds kNoLimit{-1};
  if (child->channel.receive(kNoLimit)) child->channel.finish(work(child->channel));
  std::_Exit(EXIT_SUCCESS);
}

Result<std::string> ChildTask::run(const control::Follower& follower) {
  (void)child_.channel.send(control::Kind::kRequest);
  Result<std::string> outcome = child_.channel.follow(follower);
  if (!outcome && outcome.error().code == ETIMEDOUT) {
    ::kill(child_.pid, SIGTERM);
  } else {
    ::shutdown(child_.channel.descriptor(), SHUT_RDWR);
    ::waitpid(child_.pid, nullptr, 0);
  }
  return outcome;
}

Result<std::string> run_in_child(const ChildWork& work, const control::Follower& follower) {
  return ChildTask::fork(work).and_then([&](ChildTask task) { return task.run(follower); });
}

Result<> run_program(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  const CapturedErrors errors;
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  pid_t pid = 0;
  const int code = ::posix_spawnp(&pid, words.front(), &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return fail_system(code, "cannot run " + command.front());

  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) == pid && status == 0) return {};
  const std::string message = errors.text();
  return fail(EIO, message.empty() ? command.front() + " failed" : message);
}

OtherProcess::OtherProcess(pid_t pid)
    : handle_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {}

void OtherProcess::kill() const {
  if (handle_) ::syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0);
}

bool OtherProcess::await_exit(std::chrono::milliseconds limit) const {
  pollfd ended{.fd = handle_.get(), .events = POLLIN};
  return !handle_ || TEMP_FAILURE_RETRY(::poll(&ended, 1, static_cast<int>(limit.count()))) > 0;
}

}  // namespace lrufs::daemon
