#include "store/disk/disk_quota.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace lrufs::store {

Space within_quota(Space disk, const dqblk& quota) {
  // A soft limit turns hard after a while.
  for (const std::uint64_t blocks : {quota.dqb_bsoftlimit, quota.dqb_bhardlimit}) {
    if (blocks == 0) continue;
    const std::uint64_t limit = blocks * QIF_DQBLKSIZE;
    disk.capacity = std::min(disk.capacity, limit);
    disk.free = std::min(disk.free, limit - std::min<std::uint64_t>(limit, quota.dqb_curspace));
  }
  return disk;
}

Space within_quotas(Space disk, int file) {
  for (const auto& [type, id] : {std::pair{USRQUOTA, ::geteuid()}, {GRPQUOTA, ::getegid()}}) {
    dqblk quota{};
    if (::syscall(SYS_quotactl_fd, file, QCMD(Q_GETQUOTA, type), id, &quota) == 0) {
      disk = within_quota(disk, quota);
    }
  }
  return disk;
}

}  // namespace lrufs::store
