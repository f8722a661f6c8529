#pragma once

#include <functional>
#include <string>

#include "fs/cli/mount/settings.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Gets the text that tells the user what was mounted. If it fails, the cache is unmounted again.
using OnMounted = std::function<Result<>(const std::string& summary)>;

// Turns this process into the daemon: mounts the cache, and serves it and its commands until it is
// unmounted, or SIGTERM, SIGINT or SIGHUP comes. Before `on_mounted`, `warn` hears what is wrong
// with the shared tier, as the log does.
Result<> serve(const MountSettings& settings, const OnMounted& on_mounted,
               const std::function<void(const std::string&)>& warn = {});

}  // namespace lrufs::cli
