#pragma once

#include <chrono>
#include <filesystem>

#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::daemon {

// Takes the lock that orders the mounts at one path. It is held while any copy of the descriptor is
// open. Fails with EBUSY if a process of root or of this user holds it for longer than `limit`.
// Another user may delay a mount but not prevent it, so then this gives no descriptor.
Result<Descriptor> lock_mount_point(const std::filesystem::path& point,
                                    std::chrono::milliseconds limit);

}  // namespace lrufs::daemon
