#pragma once

#include <functional>

#include "fs/cli/mount/settings.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Checks that a mount could work, frees the mount point and makes its folder, and then calls
// `mount`. If any of that fails, the folders that it made are removed again.
Result<> with_mount_point(const MountSettings& settings, const std::function<Result<>()>& mount);

}  // namespace lrufs::cli
