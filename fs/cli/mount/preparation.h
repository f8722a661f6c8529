#pragma once

#include <functional>

#include "fs/cli/mount/settings.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Checks that a mount could work, locks and frees the mount point, makes its folder, and then calls
// `mount`. If any of that fails, the folders that it made are removed again. A `mount` that goes on
// to serve closes the lock once it has mounted. With --import, if that cache is mounted already, it
// calls `found` instead.
Result<> with_mount_point(const daemon::MountSettings& settings,
                          const std::function<Result<>(Descriptor& lock)>& mount,
                          const std::function<Result<>()>& found);

}  // namespace lrufs::cli
