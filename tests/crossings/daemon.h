#pragma once

#include <semaphore>
#include <thread>

#include "fs/cache/admin.h"
#include "fs/cache/cache.h"
#include "tests/crossings/fake_kernel.h"
#include "tests/crossings/fake_processes.h"
#include "tests/crossings/operation.h"

namespace lrufs::crossings {

// Runs a Cache as its daemon does, on a clock that stands still unless it is told to move. It is a
// fault if a call, or the work that it leaves behind, exceeds a budget of steps.
class Daemon {
 public:
  Daemon(const Setup& setup, const std::filesystem::path& scratch);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  cache::Cache& cache() { return *cache_; }
  FakeKernel& kernel() { return *kernel_; }
  FakeProcesses& processes() { return *processes_; }

  // Gives the reply to the call that `start` makes, with `keep` applied to it.
  template <typename T, typename Kept, typename Start, typename Keep>
  Result<Kept> call(Start start, Keep keep) {
    struct Answer {
      Daemon& daemon;
      Result<Kept> result;
      bool has_come = false;
    } answer{*this, {}};
    // NOLINTNEXTLINE(performance-unnecessary-value-param): some keepers move from it
    start([&answer, &keep](Result<T> result) {
      answer.result = keep(std::move(result));
      answer.daemon.set_on_loop(answer.has_come);
    });
    run_until(answer.has_come);
    return std::move(answer.result);
  }
  template <typename T = void, typename Start>
  Result<T> call(Start start) {
    return call<T, T>(start, [](Result<T> result) { return result; });
  }
  // Runs a command on another thread.
  void command(const std::function<void(cache::Admin&)>& work);
  std::vector<cache::EntryInfo> entries(InodeNumber top);
  cache::Stats stats();

  // Does a little of the work in the background, or all of it.
  void turn();
  void settle();
  void pass_time(std::chrono::nanoseconds time);
  void step_back(std::chrono::nanoseconds time);

  // These three leave no cache running until `start`.
  void unmount();
  void suspend();
  // The store is left as it is on the disk at this moment.
  void kill();
  void choose(Themes rules, bool lirs);
  void start();

 private:
  class Budget;

  void set_on_loop(bool& flag);
  void run_until(const bool& flag);
  void run_loop();
  [[nodiscard]] bool has_work();
  void serve_commands();

  cache::TestTime time_;
  cache::Config config_;
  std::shared_ptr<FakeProcesses> processes_ = std::make_shared<FakeProcesses>();
  std::unique_ptr<FakeKernel> kernel_ = std::make_unique<FakeKernel>();
  std::unique_ptr<cache::Cache> cache_;
  std::string inherited_;

  std::thread::id loop_thread_ = std::this_thread::get_id();
  std::function<void()> command_;  // none ends the thread
  bool* command_end_ = nullptr;
  std::binary_semaphore has_command_{0};
  std::thread commands_{[this] { serve_commands(); }};
};

}  // namespace lrufs::crossings
