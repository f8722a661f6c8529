#pragma once

#include <string>

#include "fs/control/channel.h"
#include "fs/daemon/settings.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::daemon {

// Forks a daemon, and gives its summary once the mount answers. The daemon shares the mount point's
// `lock` until then, as it may outlive this process. Its warnings are the output that `follower`
// gets.
Result<std::string> serve_in_background(const MountSettings& settings, Descriptor& lock,
                                        const control::Follower& follower);

}  // namespace lrufs::daemon
