#include "tests/support/process.h"

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <ostream>
#include <string_view>
#include <system_error>
#include <utility>

#include "tests/support/files.h"

namespace lrufs::test {
namespace {

// A file rather than a pipe: it never fills, and a daemon that inherits it holds nobody up.
Descriptor memory_file() {
  Descriptor file(::memfd_create("lrufs-test", MFD_CLOEXEC));
  if (!file) throw std::system_error(errno, std::generic_category(), "memfd_create");
  return file;
}

Args environment_with(Environment variables) {
  variables.emplace("LC_ALL", "C");
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  Args entries;
  for (const auto& [name, value] : variables) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> c_strings(const Args& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int failures_so_far() {
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  return test != nullptr ? test->result()->total_part_count() : 0;
}

[[noreturn]] void run_and_exit(const std::function<int()>& body) {
  const int failures = failures_so_far();
  int status = 1;
  try {
    status = body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  std::fflush(nullptr);
  ::_exit(failures_so_far() > failures ? 1 : status);
}

// Those that are open beside the standard streams.
std::vector<int> other_descriptors() {
  std::vector<int> numbers;
  for (const auto& each : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(each.path().filename());
    if (number > STDERR_FILENO) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\nstdout: " << outcome.out
                << "\nstderr: " << outcome.err;
}

Process::Process(Duration limit) : limit_(limit), out_(memory_file()), err_(memory_file()) {}

Process::Process(Process&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)),
      limit_(other.limit_),
      out_(std::move(other.out_)),
      err_(std::move(other.err_)) {}

Process::~Process() {
  if (pid_ != 0) kill_group();
}

Process Process::spawn(const Args& command, const RunOptions& options) {
  Process child(options.limit);
  const Descriptor input = memory_file();
  write_at(input, 0, options.input);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, child.out_.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, child.err_.get(), STDERR_FILENO);
  for (const int number : other_descriptors())
    ::posix_spawn_file_actions_addclose(&actions, number);
  Args words;
  if (!options.folder.empty()) {
#if __GLIBC_PREREQ(2, 29)
    ::posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());
#else
    words = {"env", "--chdir", options.folder};
#endif
  }
  words.insert(words.end(), command.begin(), command.end());

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t all;
  ::sigfillset(&all);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  const Args environment = environment_with(options.env);
  const int error = ::posix_spawnp(&child.pid_, words.at(0).c_str(), &actions, &attributes,
                                   c_strings(words).data(), c_strings(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);
  }
  return child;
}

Process Process::fork(const std::function<int()>& body, Inherit inherit) {
  Process child(kPatience);
  Gate ready;
  std::fflush(nullptr);
  const pid_t pid = ::fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid == 0) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(child.out_.get(), STDOUT_FILENO);
    ::dup2(child.err_.get(), STDERR_FILENO);
    if (inherit == Inherit::kNothing) std::ranges::for_each(other_descriptors(), ::close);
    ready.open();
    run_and_exit(body);
  }
  child.pid_ = pid;
  ready.wait();
  return child;
}

bool Process::running() const {
  siginfo_t ended{};
  return pid_ != 0 && ::waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         ended.si_pid == 0;
}

std::string Process::out() const {
  return read_all(out_);
}

std::string Process::err() const {
  return read_all(err_);
}

void Process::kill(int signal) const {
  if (pid_ != 0) ::kill(pid_, signal);
}

Outcome Process::wait() {
  Outcome outcome;
  int status = 0;
  if (pid_ == 0) {
    ADD_FAILURE() << "waited twice for one process";
  } else if (eventually([&] { return ::waitpid(pid_, &status, WNOHANG) == pid_; }, limit_)) {
    outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    pid_ = 0;
  } else {
    ADD_FAILURE() << "a process did not end within " << limit_.count() << " ms\n" << err();
    kill_group();
  }
  outcome.out = out();
  outcome.err = err();
  return outcome;
}

void Process::kill_group() {
  ::kill(-pid_, SIGKILL);
  // A process whose request a hung daemon has read cannot die until the mount is torn down.
  std::ignore = eventually([&] { return ::waitpid(pid_, nullptr, WNOHANG) != 0; }, Duration(2000));
  pid_ = 0;
}

Outcome run(const Args& command, const RunOptions& options) {
  return Process::spawn(command, options).wait();
}

Outcome shell(const std::string& script, const RunOptions& options) {
  return run({"bash", "-c", script}, options);
}

bool have_program(const std::string& name) {
  return run({"sh", "-c", "command -v \"$0\"", name}).ok();
}

bool kernel_is_at_least(const char* release) {
  utsname system{};
  ::uname(&system);
  return ::strverscmp(system.release, release) >= 0;
}

Path lrufs_binary() {
  const char* given = std::getenv("LRUFS");
  return std::filesystem::absolute(given != nullptr ? given : "build/lrufs");
}

Outcome run_lrufs(const Args& args, const RunOptions& options) {
  Args command{lrufs_binary()};
  command.insert(command.end(), args.begin(), args.end());
  return run(command, options);
}

bool is_alive(pid_t pid) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  bool zombie = false;
  for (std::string line; std::getline(status, line);) {
    zombie = zombie || line.starts_with("State:\tZ");
    if (line.starts_with("Threads:")) return !zombie || line != "Threads:\t1";
  }
  return false;
}

void freeze(pid_t pid) {
  ::kill(pid, SIGSTOP);
  const Path threads = "/proc/" + std::to_string(pid) + "/task";
  const auto is_stopped = [](const Path& thread) {
    return get(thread / "status").value_or("").find("State:\tT") != std::string::npos;
  };
  EXPECT_TRUE(eventually([&] {
    return std::ranges::all_of(std::filesystem::directory_iterator(threads), is_stopped);
  })) << "process "
      << pid << " did not stop";
}

}  // namespace lrufs::test
