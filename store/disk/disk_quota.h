#pragma once

#include <sys/quota.h>

#include <cstdint>

namespace lrufs::store {

struct Space {
  std::uint64_t capacity = 0;
  std::uint64_t free = 0;
};

// What one quota leaves of a disk's space.
Space within_quota(Space disk, const dqblk& quota);
// What the quotas of this process's user and group leave, on the file system of an open file. A
// project's quota needs no asking, as `statvfs` includes it.
Space within_quotas(Space disk, int file);

}  // namespace lrufs::store
