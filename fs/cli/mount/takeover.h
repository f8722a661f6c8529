#pragma once

#include <functional>

#include "fs/cli/mount/settings.h"
#include "fs/daemon/daemon.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Mounts, and calls its argument once the mount works. It may then go on to serve.
using MountStep = std::function<Result<>(const daemon::OnMounted&)>;

// `mount --import`: moves the mount point's folder to DIR.before-lrufs, mounts, and imports that
// folder. If a step fails, the cache is unmounted and the folder is put back. Nothing in the folder
// is ever changed or deleted. An empty folder is only mounted. Call it before any thread starts.
Result<> take_over(const daemon::MountSettings& settings, const MountStep& mount,
                   const daemon::OnMounted& on_mounted);

}  // namespace lrufs::cli
