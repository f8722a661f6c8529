#include "fs/cli/process.h"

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

namespace lrufs::cli {
namespace {

void close_all_but(int kept) {
  const int null = ::open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(null, standard);
  std::vector<int> open;
  std::error_code error;
  for (const auto& each : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    open.push_back(std::stoi(each.path().filename()));
  }
  for (const int descriptor : open) {
    if (descriptor > STDERR_FILENO && descriptor != kept) ::close(descriptor);
  }
}

}  // namespace

Result<Forked> fork_apart() {
  auto ends = control::Channel::pair();
  if (!ends) return fail(ends.error());
  const pid_t pid = ::fork();
  if (pid < 0) return fail_system(errno, "cannot start a process");
  if (pid > 0) return Forked{pid, std::move(ends->first)};
  control::Channel channel = std::move(ends->second);
  ends = fail(0);  // closes the parent's end while its number is still its own
  close_all_but(channel.descriptor());
  return Forked{0, std::move(channel)};
}

Result<std::string> run_apart(
    const std::function<Result<std::string>(const control::Channel&)>& work,
    const control::Follower& follower) {
  const Result<Forked> child = fork_apart();
  if (!child) return fail(child.error());
  if (child->pid == 0) {
    child->channel.finish(work(child->channel));
    std::_Exit(EXIT_SUCCESS);
  }
  Result<std::string> outcome = child->channel.follow(follower);
  if (!outcome && outcome.error().code == ETIMEDOUT) {
    ::kill(child->pid, SIGTERM);
  } else {
    ::shutdown(child->channel.descriptor(), SHUT_RDWR);
    ::waitpid(child->pid, nullptr, 0);
  }
  return outcome;
}

Result<> run_program(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  const Descriptor errors(::memfd_create("errors", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  pid_t pid = 0;
  const int code = ::posix_spawnp(&pid, words.front(), &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return fail_system(code, "cannot run " + command.front());

  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) == pid && status == 0) return {};
  std::string message(8192, '\0');
  message.resize(std::max<ssize_t>(::pread(errors.get(), message.data(), message.size(), 0), 0));
  if (message.ends_with('\n')) message.pop_back();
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

}  // namespace lrufs::cli
