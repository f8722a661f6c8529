#pragma once

#include "fs/cli/mount/health.h"
#include "fs/control/mount_table.h"
#include "store/util/error.h"

// Removing a mount, within a time limit.
namespace lrufs::cli {

// Fails with EBUSY, naming the processes that use the mount.
Result<> unmount(const control::Mount& mount);
// Removes a dead or wedged mount, busy or not, and says so on standard error. It kills a wedged
// daemon, which would hold on to the store.
Result<> recover(const control::Mount& mount, const Diagnosis& diagnosis);

}  // namespace lrufs::cli
