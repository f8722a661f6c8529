#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "store/records.h"

namespace lrufs::cache {

// What the cache can tell about the processes behind requests.
class Processes {
 public:
  virtual ~Processes() = default;

  // A request names only its thread. Gives the thread itself if its process cannot be told.
  virtual pid_t of(pid_t thread) = 0;
  // The same, at no cost if the thread is the main one of the process `likely`.
  pid_t of(pid_t thread, pid_t likely) { return thread == likely ? likely : of(thread); }
  // Its supplementary groups, or none if they cannot be told.
  virtual std::optional<std::vector<gid_t>> groups_of(pid_t process) = 0;

  // The folders of this cache that it has bound somewhere for writing, by their paths in the cache.
  virtual std::vector<std::string> bound_folders(pid_t /*process*/) { return {}; }

  // Whether the thread is closing its files because a signal killed it.
  virtual bool is_dying_of_signal(pid_t thread) = 0;
  // Whether a signal will end the thread as soon as its request is answered.
  [[nodiscard]] virtual bool is_being_killed(pid_t thread) const = 0;
  // Whether a signal is pending that should end the call in which the thread waits: one that kills
  // it or that it catches, other than those of job control and mere notices such as SIGCHLD. True
  // if the thread cannot be seen.
  virtual bool is_interrupted(pid_t thread) = 0;
  // Whether one of the thread's first few descriptors writes to this file, as after a shell's `>`.
  // True if they cannot be seen.
  virtual bool may_be_redirected_to(pid_t thread, store::InodeNumber inode) = 0;
  // Whether the process that has this id now had it at that time already.
  virtual bool has_run_since(pid_t process, store::Timestamp time) = 0;

  // False if the process is gone, or cannot be seen.
  virtual bool watch(pid_t process) = 0;
  // Gives each watched process once. One that its parent has yet to wait for has exited too.
  virtual std::vector<pid_t> take_exited() = 0;

  // Call for a thread that is opening a file to write. Logs, once, if it cannot be seen.
  virtual void check_visible(pid_t thread, uid_t user) = 0;
  // What that has weakened, and how to mend it.
  [[nodiscard]] virtual const std::optional<std::string>& warning() const = 0;
};

}  // namespace lrufs::cache
