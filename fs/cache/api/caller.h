#pragma once

#include <sys/types.h>

namespace lrufs::cache {

// Who made a request.
struct Caller {
  uid_t uid = 0;
  gid_t gid = 0;
  pid_t thread = 0;  // 0 for the kernel itself, and for a process in a foreign PID namespace
};

}  // namespace lrufs::cache
