#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <vector>

#include "store/util/descriptor.h"

namespace lrufs::cache {

// Tells which of some processes have exited, at the cost of one system call for all of them.
class ExitWatcher {
 public:
  ExitWatcher();

  // False if the process is gone, or cannot be watched.
  bool watch(pid_t process);
  // Gives each process once. One that its parent has yet to wait for has exited too.
  std::vector<pid_t> take_exited();

 private:
  Descriptor epoll_;
  absl::flat_hash_map<pid_t, Descriptor> pidfds_;
};

}  // namespace lrufs::cache
