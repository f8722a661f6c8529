#include "fs/cli/mount/health.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "fs/cli/mount/options.h"
#include "fs/cli/phrases.h"
#include "fs/cli/process.h"
#include "fs/control/client.h"

namespace lrufs::cli {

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

std::string flags_of(const Mount& mount) {
  // In fstab, the source of a cache in memory is a label that looks like a path.
  std::error_code error;
  const bool on_disk =
      mount.source.starts_with('/') && (std::filesystem::exists(mount.source, error) || error);
  const std::string store = on_disk ? "--store " + shell_word(mount.source) : "--memory";
  const std::string options = fmt::format("{}", fmt::join(given_options(mount.options), ","));
  return options.empty() ? store : store + " -o " + shell_word(options);
}

}  // namespace lrufs::cli
