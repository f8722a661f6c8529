#include "fs/cli/mount_point.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <vector>

#include "fs/cli/process.h"
#include "fs/cli/terminal.h"
#include "fs/control/client.h"

namespace lrufs::cli {
namespace {

enum class Force { kNo, kYes };

Result<> unmount_now(const std::filesystem::path& point, Force force) {
  const int flags = UMOUNT_NOFOLLOW | (force == Force::kYes ? MNT_FORCE | MNT_DETACH : 0);
  if (::umount2(point.c_str(), flags) == 0) return {};
  if (errno != EPERM) return fail_system(errno, "cannot unmount " + point.string());
  return run_program({"fusermount3", force == Force::kYes ? "-uz" : "-u", "--", point})
      .map_error([](Error error) {
        if (error.message.ends_with("busy")) error.code = EBUSY;
        return error;
      });
}

Result<> unmount_apart(const control::Mount& mount, Force force) {
  const Result<std::string> done = run_apart(
      [&](const control::Channel&) {
        return unmount_now(mount.point, force).map([] { return std::string(); });
      },
      {});
  if (done) return {};
  if (!done.error().message.empty()) return fail(done.error());
  return fail(
      done.error().code,
      fmt::format("unmounting {} did not finish; run lrufs unmount again", mount.point.string()));
}

// Fails all waiting requests. It is how a user without root frees a daemon stuck in the kernel.
void abort_connection(const control::Mount& mount) {
  std::ofstream(fmt::format("/sys/fs/fuse/connections/{}/abort", minor(mount.device))) << "1\n";
}

// A process may end at any step, so no error counts.
std::vector<std::filesystem::path> paths_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    paths.push_back(each->path());
  }
  return paths;
}

// Goes by the text of the links in /proc, as following one would ask the mount.
bool process_uses(const std::filesystem::path& process, const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> links = paths_in(process / "fd");
  links.insert(links.end(), {process / "cwd", process / "root"});
  for (const std::filesystem::path& link : links) {
    std::error_code error;
    if (control::is_within(std::filesystem::read_symlink(link, error), folder)) return true;
  }
  const std::string mapped = fmt::format(" {}/", folder.string());
  std::ifstream maps(process / "maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(mapped) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

Health probe(const control::Mount& mount) {
  const Result<std::string> answer = run_apart(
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
  if (code == ETIMEDOUT) return Health::kWedged;
  return code == ENOTCONN || code == ECONNABORTED ? Health::kDead : Health::kAnswers;
}

Diagnosis diagnose(const control::Mount& mount) {
  control::Client client(mount);
  const Result<std::string> answer = client.ping();
  const int code = answer ? 0 : answer.error().code;
  // Others can fill the socket's backlog, so that alone condemns no daemon.
  const bool is_crowded = code == ETIMEDOUT && client.pid() == 0;
  if (code == ECONNREFUSED || code == EPIPE || is_crowded) return {probe(mount), client.pid()};
  return {code == ETIMEDOUT ? Health::kWedged : Health::kAnswers, client.pid()};
}

std::string store_flag(const control::Mount& mount) {
  // In fstab, the source of a cache in memory is a label that looks like a path.
  std::error_code error;
  const bool on_disk =
      mount.source.starts_with('/') && (std::filesystem::exists(mount.source, error) || error);
  return on_disk ? "--store " + mount.source : "--memory";
}

Result<> unmount(const control::Mount& mount) {
  Result<> done = unmount_apart(mount, Force::kNo);
  if (done || done.error().code != EBUSY) return done;
  const std::string users = processes_using(mount.point);
  if (users.empty()) {
    return fail(EBUSY, fmt::format("{} is busy with another user's process or a mount inside it; "
                                   "look with 'sudo fuser -vm' and 'findmnt -R'",
                                   mount.point.string()));
  }
  return fail(EBUSY, fmt::format("{} is busy; end these, or have them leave it: {}",
                                 mount.point.string(), users));
}

Result<> recover(const control::Mount& mount, const Diagnosis& diagnosis) {
  const OtherProcess daemon(diagnosis.daemon);
  if (diagnosis.health == Health::kWedged) {
    daemon.kill();
    abort_connection(mount);
  }
  if (Result<> done = unmount_apart(mount, Force::kYes); !done) return done;
  if (!daemon.await_exit(control::kPatience)) {
    return fail(EBUSY,
                fmt::format("{} is unmounted, but its daemon (pid {}) is stuck in the kernel "
                            "and holds the store; see whether the store's disk answers",
                            mount.point.string(), diagnosis.daemon));
  }
  complain(fmt::format("removed the mount at {}, whose daemon had {}", mount.point.string(),
                       diagnosis.health == Health::kDead ? "died" : "stopped answering"));
  return {};
}

std::string processes_using(const std::filesystem::path& folder) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> users;
  for (const std::filesystem::path& process : paths_in("/proc")) {
    const std::string pid = process.filename();
    if (pid.find_first_not_of("0123456789") != std::string::npos) continue;
    if (!process_uses(process, folder)) continue;
    std::string name;
    std::getline(std::ifstream(process / "comm"), name);
    users.push_back(fmt::format("{} (pid {})", name, pid));
  }
  if (const std::size_t count = users.size(); count > kMostNamed) {
    users.resize(kMostNamed);
    users.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  return fmt::format("{}", fmt::join(users, ", "));
}

}  // namespace lrufs::cli
