#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <chrono>
#include <string_view>
#include <utility>

#include "fs/util/bind_mounts.h"
#include "fs/util/processes.h"
#include "store/util/descriptor.h"

namespace lrufs::cache {

// Looks at processes through /proc and pidfds.
//
// A thread that calls exec closes files while it holds a lock that much of its /proc folder needs,
// and it waits for our answer. So `statm`, which needs no lock, is always asked first.
class SystemProcesses final : public Processes {
 public:
  explicit SystemProcesses(std::filesystem::path mount_point = {});

  using Processes::of;
  pid_t of(pid_t thread) override;
  std::optional<std::vector<gid_t>> groups_of(pid_t process) override;
  std::vector<std::string> bound_folders(pid_t process) override;
  // Where it last ran. Ask only while it waits for an answer, and not from within exec.
  [[nodiscard]] std::optional<int> core_of(pid_t thread) const;

  bool is_dying_of_signal(pid_t thread) override;
  [[nodiscard]] bool is_being_killed(pid_t thread) const override;
  bool is_interrupted(pid_t thread) override;
  bool may_be_redirected_to(pid_t thread, store::InodeNumber inode) override;
  bool has_run_since(pid_t process, store::Timestamp time) override;

  bool watch(pid_t process) override;
  // Costs one system call for all processes, and none while nothing is watched.
  std::vector<pid_t> take_exited() override;

  void check_visible(pid_t thread, uid_t user) override;
  [[nodiscard]] const std::optional<std::string>& warning() const override { return warning_; }

 private:
  enum class State { kRunning, kInExec, kExiting, kHidden };

  State state_of(pid_t thread);
  [[nodiscard]] Descriptor open(pid_t thread, std::string_view file) const;

  bool has_own_proc_;  // /proc is that of the daemon's pid namespace
  BindMounts binds_;
  absl::flat_hash_map<pid_t, pid_t> known_;
  pid_t latest_ = 0;  // the thread whose `statm` stays open, as its next put is likely
  Descriptor statm_;
  Descriptor exits_;  // an epoll of `pidfds_`
  absl::flat_hash_map<pid_t, Descriptor> pidfds_;
  std::chrono::steady_clock::time_point next_look_for_exits_;
  absl::flat_hash_set<std::pair<pid_t, uid_t>> checked_;
  std::optional<std::string> warning_;
};

}  // namespace lrufs::cache
