#pragma once

#include <string>

#include "fs/control/channel.h"
#include "fs/control/mount_table.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

// A daemon listens at "lrufs/DEVICE/TIME-RANDOM" in the abstract socket namespace. That needs no
// folder, leaves nothing behind after a crash, and follows from any bind mount. As anyone may take
// any such name, the last part cannot be guessed, and a client checks who listens. The time tells
// the daemon from one that is still closing, whose device number the kernel has given out again.
namespace lrufs::control {

// Takes any name in that namespace. Fails with EADDRINUSE if a socket has it.
Result<Descriptor> listen_at(const std::string& name);
// Connects to whoever has the name. Fails as `connect_to` does.
Result<Channel> connect_at(const std::string& name);

Result<Descriptor> listen_for(const Mount& mount);

// Connects to the newest socket for the mount that belongs to its owner, to root or to this user.
// Fails with ECONNREFUSED if there is none, and ETIMEDOUT if it takes no more connections.
Result<Channel> connect_to(const Mount& mount);

}  // namespace lrufs::control
