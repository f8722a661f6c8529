#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <string_view>

namespace lrufs::cache {

// Finds the process of a request, which names only its thread.
class Processes {
 public:
  // Gives the thread itself if it cannot be seen.
  pid_t of(pid_t thread);

 private:
  absl::flat_hash_map<pid_t, pid_t> known_;
};

// Whether the thread is closing its files because a signal killed it.
bool is_dying_of_signal(pid_t thread);

// Whether a signal will end the thread as soon as its request is answered.
bool is_being_killed(pid_t thread);

// Whether one of the process's first few descriptors is a file of this name, as after a shell has
// set up a redirection.
bool is_redirected_to(pid_t process, std::string_view name);

}  // namespace lrufs::cache
