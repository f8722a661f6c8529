#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "fs/daemon/handover/terms.h"
#include "fs/daemon/settings.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::daemon {

// Gets the text that tells the user what was mounted. If it fails, the cache is unmounted again.
using OnMounted = std::function<Result<>(const std::string& summary)>;
// Gets a line for the user, whose backslashes are to be shown as they are.
using Warn = std::function<void(std::string_view)>;

// Turns this process into the daemon: mounts the cache, and serves it and its commands until it is
// unmounted or reloaded, or SIGTERM, SIGINT or SIGHUP comes. Before `on_mounted`, `warn` hears what
// is wrong with the remote, and which remembered rules were dropped.
//
// In the foreground the process lasts as long as the mount, as the supervisor if need be.
Result<> serve(const MountSettings& settings, const OnMounted& on_mounted, const Warn& warn);

// Daemons hand their settings on as flags, which only the command line can read.
using ReadSettings =
    std::function<Result<MountSettings>(const handover::Terms&, const handover::Changes&)>;

// Runs what `handover::spawn` has started: a supervisor, or a daemon that takes a mount over.
Result<> run_spawned(std::string_view command, Descriptor socket, const std::string& label,
                     const ReadSettings& read_settings);

}  // namespace lrufs::daemon
