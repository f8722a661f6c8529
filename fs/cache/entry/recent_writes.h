#pragma once

#include <sys/types.h>

#include <vector>

#include "fs/cache/tree/directory.h"

namespace lrufs::cache {

// True also for 0, which stands for a process that cannot be seen.
bool may_be_running(pid_t process);

// The last few entries that each process has added to. Nothing says when it is done with one: it
// may yet rename or read a file that it has closed, or add another to a group or a stem.
class RecentWrites {
 public:
  // `process` is 0 if it cannot be seen.
  void note(const Item& entry, pid_t process, pid_t thread);

  // Whether a process that still runs may not be done with the entry.
  [[nodiscard]] bool is_pending(const Item& entry) const;
  [[nodiscard]] bool has_written(pid_t thread) const;

 private:
  struct Write {
    InodeNumber entry{};
    pid_t process = 0;
    pid_t thread = 0;
    bool is_single = false;  // a file or a symlink
  };

  std::vector<Write> writes_;  // the latest last
};

}  // namespace lrufs::cache
