#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace lrufs::cache {

// Who made a request.
struct Caller {
  // Under allow_other these two may be -1, unless the call makes a node.
  uid_t uid = 0;
  gid_t gid = 0;
  pid_t thread = 0;  // 0 for the kernel itself, and for a process in a foreign PID namespace
  std::uint64_t request = 0;      // the kernel's number for the call
  mode_t umask = 0;               // of a call that makes a node
  bool drops_privileges = false;  // the call costs its file the setuid and setgid bits
};

// Someone who is neither the cache's owner nor root.
struct User {
  uid_t uid = 0;
  std::optional<std::vector<gid_t>> groups;  // all of them, or none if they cannot be told
  bool operator==(const User&) const = default;
};

}  // namespace lrufs::cache
