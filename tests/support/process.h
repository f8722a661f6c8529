#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/util/descriptor.h"
#include "tests/support/scratch.h"
#include "tests/support/waiting.h"

namespace lrufs::test {

using Args = std::vector<std::string>;
// Variables set on top of the test's own. Without a value, the variable is removed.
using Environment = std::map<std::string, std::optional<std::string>>;

struct RunOptions {
  Path folder;  // the working folder; the test's own if empty
  Environment env;
  std::string input;
  Duration limit = kPatience;
};

struct Outcome {
  static constexpr int kTimedOut = -1;

  int status = kTimedOut;  // as a shell gives it: the exit status, or 128 + the signal
  std::string out;
  std::string err;

  [[nodiscard]] bool ok() const { return status == 0; }
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// Whether a forked child shares the test's open files, which then stay open while it lives.
enum class Inherit { kNothing, kDescriptors };

// A child in a process group of its own, with its output captured. The group is killed if the
// child outlives this object.
class Process {
 public:
  // Starts a program, found through PATH, in the C locale. Throws if there is none.
  static Process spawn(const Args& command, const RunOptions& options = {});
  // Runs `body` in a copy of this process. It exits with what `body` returns, or with 1 if an
  // expectation failed in it.
  static Process fork(const std::function<int()>& body, Inherit inherit = Inherit::kNothing);

  Process(Process&& other) noexcept;
  Process& operator=(Process&&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running() const;
  // What it has printed so far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;

  // Sends a signal to the child alone.
  void kill(int signal = SIGKILL) const;
  // Waits for its end. Past the time limit, kills its group and fails the test.
  Outcome wait();

 private:
  explicit Process(Duration limit);
  void kill_group();

  pid_t pid_ = 0;  // 0 once it was waited for
  Duration limit_;
  Descriptor out_;
  Descriptor err_;
};

// Runs a program to its end.
Outcome run(const Args& command, const RunOptions& options = {});
// Runs a bash script to its end.
Outcome shell(const std::string& script, const RunOptions& options = {});
// Whether PATH has a program of that name.
bool have_program(const std::string& name);
bool kernel_is_at_least(const char* release);

// The program under test: $LRUFS, or else build/lrufs.
Path lrufs_binary();
// Runs the program under test to its end.
Outcome run_lrufs(const Args& args, const RunOptions& options = {});

// True while any thread of the process is left, so also for one that is stuck in the kernel.
bool is_alive(pid_t pid);
// Sends SIGSTOP and waits for it to take hold: until one thread sees it, the others run on.
void freeze(pid_t pid);

}  // namespace lrufs::test
