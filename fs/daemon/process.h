#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fs/control/channel.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::daemon {

// Takes the standard error of a child, to explain its failure with.
class CapturedErrors {
 public:
  CapturedErrors();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  // Its first lines, joined into one.
  [[nodiscard]] std::string text() const;

 private:
  Descriptor file_;
};

struct Forked {
  pid_t pid = 0;  // 0 in the child
  control::Channel channel;
  CapturedErrors errors;
};

// Forks a child that holds none of this process's files, only `shared` and its end of the channel.
// So whoever reads our output is not kept waiting if the child lives on. Call it before any thread
// starts.
Result<Forked> fork_child(const Descriptor& shared = {});

// Spares the standard streams, and `owned`, which their owners close.
void close_all_but(const std::set<int>& owned);
// Points a standard stream at /dev/null.
void send_to_null(int descriptor);

using ChildWork = std::function<Result<std::string>(const control::Channel& parent)>;

// Work for a child process. A request that a FUSE daemon has read cannot time out or be killed, so
// whatever may send one runs this way, and can be left behind.
class ChildTask {
 public:
  // The child waits for `run`, and ends by itself without it. Call it before any thread starts.
  // Of this process's files it has only `shared`.
  static Result<ChildTask> fork(const ChildWork& work, const Descriptor& shared = {});

  [[nodiscard]] pid_t pid() const { return child_.pid; }
  // Starts the work, and follows what it sends. Call it once.
  Result<std::string> run(const control::Follower& follower);

 private:
  explicit ChildTask(Forked child) : child_(std::move(child)) {}

  Forked child_;
};

// Forks a ChildTask and runs it.
Result<std::string> run_in_child(const ChildWork& work, const control::Follower& follower);

// Runs a program from PATH to its end. If it fails, the error's message is what it printed.
Result<> run_program(std::vector<std::string> command);

// A process that is not our child. It is never taken for a later one with the same number.
class OtherProcess {
 public:
  // With 0, or on a kernel before 5.3, it stands for a process that has ended.
  explicit OtherProcess(pid_t pid);

  void kill() const;
  // Whether all its threads ended in time, so that its files are closed.
  bool await_exit(std::chrono::milliseconds limit) const;

 private:
  Descriptor handle_;
};

}  // namespace lrufs::daemon
