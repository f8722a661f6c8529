#pragma once

#include <string>

#include "fs/cli/mount/settings.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Forks a daemon, and gives its summary once the mount answers. The daemon shares the mount point's
// `lock` until then, as it may outlive this process.
Result<std::string> serve_in_background(const MountSettings& settings, Descriptor& lock);

}  // namespace lrufs::cli
