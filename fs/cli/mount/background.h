#pragma once

#include <string>

#include "fs/cli/mount/settings.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Forks a daemon, and gives its summary once the mount answers.
Result<std::string> serve_in_background(const MountSettings& settings);

}  // namespace lrufs::cli
