#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include "fs/control/channel.h"
#include "fs/control/mount_table.h"
#include "fs/control/request.h"
#include "store/util/error.h"

namespace lrufs::control {

// Talks to the daemon of one mount. Calls fail, without a message, with ECONNREFUSED if no daemon
// listens, EPIPE if it went away, and ETIMEDOUT if it has stopped answering.
class Client {
 public:
  explicit Client(Mount mount) : mount_(std::move(mount)) {}

  // Waits as long as the daemon answers pings.
  Result<std::string> call(const Request& request, const Follower& follower);
  // Whether the cache's own thread answers. Gives a line on how full the cache is.
  Result<std::string> ping();
  // Makes `follower` wait through silence as long as the daemon answers pings.
  Follower while_alive(Follower follower);

  // Starts a kWatch exchange, which the daemon has taken up when this returns.
  Result<Channel> watch();

  // Of the daemon that was last connected to, even if it said nothing; 0 if it is not known.
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  Result<Channel> start(const Request& request);

  Mount mount_;
  pid_t pid_ = 0;
};

}  // namespace lrufs::control
