#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "store/records.h"
#include "store/util/descriptor.h"

namespace lrufs::cache {

// Looks at the processes behind requests.
//
// A thread that calls exec closes files while it holds a lock that much of its /proc folder needs,
// and it waits for our answer. So `statm`, which needs no lock, is always asked first.
class Processes {
 public:
  Processes();

  // A request names only its thread. Gives the thread itself if its process cannot be told.
  pid_t of(pid_t thread);
  // The same, at no cost if the thread is the main one of the process `likely`.
  pid_t of(pid_t thread, pid_t likely) { return thread == likely ? likely : of(thread); }

  // Whether the thread is closing its files because a signal killed it.
  bool is_dying_of_signal(pid_t thread);
  // Whether a signal will end the thread as soon as its request is answered.
  [[nodiscard]] bool is_being_killed(pid_t thread) const;
  // Whether one of the thread's first few descriptors is this file, as after a shell's `>`. True
  // if they cannot be seen.
  bool may_be_redirected_to(pid_t thread, store::InodeNumber inode);
  // Whether the process that has this id now had it at that time already.
  bool has_run_since(pid_t process, store::Timestamp time);

  // Call for a thread that is opening a file to write. Logs, once, if it cannot be seen.
  void check_visible(pid_t thread, uid_t user);
  // What that has weakened, and how to mend it.
  [[nodiscard]] const std::optional<std::string>& warning() const { return warning_; }

 private:
  enum class State { kRunning, kInExec, kExiting, kHidden };

  State state_of(pid_t thread);
  [[nodiscard]] Descriptor open(pid_t thread, std::string_view file) const;

  bool has_own_proc_;  // /proc is that of the daemon's pid namespace
  absl::flat_hash_map<pid_t, pid_t> known_;
  pid_t watched_ = 0;  // the thread whose `statm` stays open, as its next put is likely
  Descriptor statm_;
  absl::flat_hash_set<std::pair<pid_t, uid_t>> checked_;
  std::optional<std::string> warning_;
};

}  // namespace lrufs::cache
