#include "fs/daemon/health.h"

#include <sys/statfs.h>
#include <unistd.h>

#include <cerrno>

#include "fs/control/client.h"
#include "fs/daemon/process.h"

namespace lrufs::daemon {

Health probe(const Mount& mount) {
  const Result<std::string> answer = run_in_child(
      [&](const control::Channel&) -> Result<std::string> {
        // The kernel answers for the daemon, dead or alive, if the caller is not the owner.
        if (::geteuid() == 0 && (::setgid(mount.group) != 0 || ::setuid(mount.owner) != 0)) {
          return fail(errno);
        }
        struct statfs space{};
        if (::statfs(mount.point.c_str(), &space) != 0) return fail(errno);
        return {};
      },
      {});
  const int code = answer ? 0 : answer.error().code;
  if (code == ETIMEDOUT) return Health::kHung;
  return code == ENOTCONN || code == ECONNABORTED ? Health::kDead : Health::kAnswers;
}

Diagnosis diagnose(const Mount& mount) {
  control::Client client(mount);
  const Result<std::string> answer = client.ping();
  if (answer) return {Health::kAnswers, client.pid()};
  if (answer.error().code == ETIMEDOUT && client.pid() != 0) return {Health::kHung, client.pid()};
  // Others can fill the socket's backlog, so the mount itself has the last word.
  const Health health = probe(mount);
  // A daemon that died under the ping gives EPIPE. One that refused it for a dead mount is not that
  // mount's: it is still closing an earlier one, which had the same device number.
  const bool is_stranger = health == Health::kDead && answer.error().code != EPIPE;
  return {health, is_stranger ? 0 : client.pid()};
}

}  // namespace lrufs::daemon
