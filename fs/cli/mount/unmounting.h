#pragma once

#include "fs/control/channel.h"
#include "fs/control/mount_table.h"
#include "fs/daemon/health.h"
#include "store/util/error.h"

// Removing a mount, within a time limit.
namespace lrufs::cli {

// Fails with EBUSY, naming the processes that use the mount.
Result<> unmount(const Mount& mount);
// Fails alike if this user can see any such process.
Result<> require_unused(const Mount& mount);
// Asks the daemon at the other end of a `watch` to stop, and waits until its store is closed.
Result<> stop_and_wait(const control::Channel& watch, pid_t daemon);
// Removes a mount, busy or not, and waits until its store is closed.
Result<> stop_cache(const Mount& mount);
// Removes a dead or hung mount, busy or not, and says so on standard error. It kills a hung
// daemon, which would hold on to the store.
Result<> recover(const Mount& mount, const daemon::Diagnosis& diagnosis);

}  // namespace lrufs::cli
