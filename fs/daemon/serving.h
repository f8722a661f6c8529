#pragma once

#include <functional>
#include <memory>
#include <string>

#include "fs/daemon/settings.h"
#include "fs/fuse/filesystem.h"
#include "store/util/descriptor.h"

namespace lrufs::daemon {

// The two ends of a supervisor's socket.
struct SocketPair {
  static Result<SocketPair> make();

  Descriptor supervisors;
  Descriptor daemons;
};

Result<> spawn_supervisor(const Descriptor& socket, const std::string& label);

// One daemon's time with a mount, from opening the store to unmounting or handing over.
struct Daemon {
  using Opener = std::function<Result<std::unique_ptr<fuse::Filesystem>>()>;

  // Makes the filesystem, and starts it. While `may_wait`, a store that is in use gets some time.
  Result<> open(const Opener& opener, const std::function<bool()>& may_wait = [] { return true; });
  // Serves the mount and its commands. `announce` runs beside that, and if it fails, all stops.
  Result<> serve(const std::function<Result<>()>& announce = {});

  MountSettings settings;
  Descriptor supervisor;  // the socket to it, if there is one
  std::unique_ptr<fuse::Filesystem> filesystem;
  Descriptor listener;  // for commands
  Mount mount;

  // How `serve` has ended.
  bool ends_mount = false;
  Descriptor supervisors_end;  // set if this process is to supervise its successor
};

}  // namespace lrufs::daemon
