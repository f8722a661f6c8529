#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <string_view>

#include "store/util/descriptor.h"

namespace lrufs::cache {

// Looks at the processes behind requests.
//
// A thread that calls exec closes files while it holds a lock that much of its /proc folder needs,
// and it waits for our answer. So `statm`, which needs no lock, is always asked first.
class Processes {
 public:
  // A request names only its thread. Gives the thread itself if it cannot be seen.
  pid_t of(pid_t thread);
  // The same, at no cost if the thread is the main one of the process `likely`.
  pid_t of(pid_t thread, pid_t likely) { return thread == likely ? likely : of(thread); }

  // Whether the thread is closing its files because a signal killed it.
  bool is_dying_of_signal(pid_t thread);
  // Whether one of the thread's first few descriptors is this file, as after a shell's `>`.
  bool is_redirected_to(pid_t thread, std::string_view path);

 private:
  enum class State { kRunning, kExiting, kOutOfReach };

  State state_of(pid_t thread);

  absl::flat_hash_map<pid_t, pid_t> known_;
  pid_t watched_ = 0;  // the thread whose `statm` stays open, as its next put is likely
  Descriptor statm_;
};

// Whether a signal will end the thread as soon as its request is answered.
bool is_being_killed(pid_t thread);

}  // namespace lrufs::cache
