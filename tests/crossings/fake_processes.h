#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "fs/util/clock.h"
#include "fs/util/processes.h"

namespace lrufs::crossings {

// Processes of one thread each. Id 0 stands for all that the cache cannot see.
class FakeProcesses final : public cache::Processes {
 public:
  pid_t start() {
    started_at_[++last_] = cache::now();
    return last_;
  }
  void exit(pid_t process) {
    started_at_.erase(process);
    if (watched_.erase(process) > 0) exited_.push_back(process);
  }
  [[nodiscard]] bool is_running(pid_t process) const { return started_at_.contains(process); }
  [[nodiscard]] bool is_any_running() const { return !started_at_.empty(); }
  // The system tells a start as a time since the boot, so it moves with the clock.
  void step_clock(store::Timestamp change) {
    for (auto& [process, time] : started_at_) time += change;
  }
  void forget_daemon() {
    watched_.clear();
    exited_.clear();
  }

  pid_t of(pid_t thread) override { return thread; }
  std::optional<std::vector<gid_t>> groups_of(pid_t process) override {
    return is_running(process) ? std::optional(std::vector<gid_t>()) : std::nullopt;
  }
  bool is_dying_of_signal(pid_t thread) override { return is_being_killed(thread); }
  [[nodiscard]] bool is_being_killed(pid_t thread) const override {
    return thread != 0 && thread == dying;
  }
  bool is_interrupted(pid_t thread) override { return !is_running(thread) || thread == dying; }
  bool may_be_redirected_to(pid_t thread, store::InodeNumber inode) override {
    return thread == 0 || writes_to(thread, inode);
  }
  bool has_run_since(pid_t process, store::Timestamp time) override {
    return is_running(process) && started_at_.at(process) <= time + cache::kSecond;
  }
  bool watch(pid_t process) override {
    if (is_running(process)) watched_.insert(process);
    return is_running(process);
  }
  std::vector<pid_t> take_exited() override { return std::exchange(exited_, {}); }
  void check_visible(pid_t /*thread*/, uid_t /*user*/) override {}
  [[nodiscard]] const std::optional<std::string>& warning() const override { return warning_; }

  pid_t dying = 0;
  std::function<bool(pid_t, store::InodeNumber)> writes_to;  // through an open descriptor

 private:
  pid_t last_ = 100;
  std::map<pid_t, store::Timestamp> started_at_;
  std::set<pid_t> watched_;
  std::vector<pid_t> exited_;
  std::optional<std::string> warning_;
};

}  // namespace lrufs::crossings
