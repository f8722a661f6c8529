#pragma once

#include <functional>

#include "fs/cli/mount/settings.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Check it beforehand, as the log is opened only when the store has been changed.
Result<> require_writable_log(const MountSettings& settings);

// Checks that a mount could work, locks and frees the mount point, makes its folder, and then calls
// `mount`. If any of that fails, the folders that it made are removed again. A `mount` that goes on
// to serve closes the lock once it has mounted.
Result<> with_mount_point(const MountSettings& settings,
                          const std::function<Result<>(Descriptor& lock)>& mount);

}  // namespace lrufs::cli
