#pragma once

#include <functional>

#include "fs/cli/mount/settings.h"
#include "fs/daemon/daemon.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Mounts, and calls its argument once the mount works. It may then go on to serve.
using MountStep = std::function<Result<>(const daemon::OnMounted&)>;

// `mount --import`. The first time, it moves the mount point's folder to DIR.before-lrufs, mounts,
// and imports that folder, in which it changes nothing. If a step fails, the cache is unmounted and
// the folder is put back. Later it mounts over the folder and moves its files into the cache, and
// those that it cannot move stay where they are. Call it before any thread starts.
Result<> take_over(const daemon::MountSettings& settings, const MountStep& mount,
                   const daemon::OnMounted& on_mounted);

}  // namespace lrufs::cli
