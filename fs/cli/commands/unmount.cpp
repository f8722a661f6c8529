#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <vector>

#include "fs/cli/commands/commands.h"
#include "fs/cli/import/export.h"
#include "fs/cli/mount/mount_users.h"
#include "fs/cli/mount/options.h"
#include "fs/cli/mount/unmounting.h"
#include "fs/cli/running_cache.h"
#include "fs/cli/terminal.h"
#include "fs/control/client.h"
#include "fs/daemon/health.h"
#include "fs/daemon/mount_lock.h"
#include "fs/daemon/process.h"
#include "fs/util/phrases.h"
#include "fs/util/printable.h"

namespace lrufs::cli {
namespace {

Result<> unmount_and_close(const Mount& mount) {
  control::Client client(mount);
  // Before unmounting, as the daemon may be gone just after. One that is out of reach, or from
  // another release, cannot be watched, and still closes its store.
  const Result<control::Channel> watch = client.watch();
  const daemon::OtherProcess daemon(client.pid());
  std::vector<Mount> mounts = control::mounts_like(mount);
  std::erase_if(mounts, [&](const Mount& each) { return each.id == mount.id; });
  if (Result<> unmounted = unmount(mount); !unmounted) return unmounted;
  if (const auto other = control::find_remaining(mounts)) {
    return print(fmt::format("The cache is still mounted at {}, so its store stays open.\n",
                             cache::printable(other->point.string())));
  }
  if (watch) {
    if (const std::string others = processes_with_copy_of(mount); !others.empty()) {
      complain(
          fmt::format("warning: this cuts off the copy of the mount in a container or other "
                      "mount namespace, that of {}; restart it after the next mount",
                      others));
    }
    if (Result<> closed = stop_and_wait(*watch, client.pid()); !closed) return closed;
  }
  if (daemon.await_exit(control::kPatience) || watch) return {};
  return fail(ETIMEDOUT, fmt::format("unmounted, but the daemon (pid {}) is still closing the "
                                     "store; wait for it to end",
                                     client.pid()));
}

// The lock keeps a login from mounting the cache again before its files are in place.
Result<> export_and_unmount(const Mount& mount, const daemon::Diagnosis& diagnosis) {
  if (diagnosis.health != daemon::Health::kAnswers) {
    return fail(EIO, fmt::format("the daemon is dead or silent, so nothing can be exported; first "
                                 "run: lrufs mount {} {}",
                                 shell_word(mount.point.string()), flags_of(mount)));
  }
  const Result<Descriptor> lock = daemon::lock_mount_point(mount.point, control::kPatience);
  if (!lock) return fail(lock.error());
  return require_unused(mount)
      .and_then([&] { return export_cache(mount, [&] { return unmount_and_close(mount); }); })
      .and_then(print);
}

Result<> run_unmount(const Arguments& arguments) {
  const Result<control::Location> location = RunningCache::locate_folder(arguments.operands.at(0));
  if (!location) return fail(location.error());
  if (!location->mount) {
    return fail(ENOENT, arguments.operands.at(0) +
                            " is not mounted by lrufs; 'findmnt -t fuse.lrufs' lists what is");
  }
  const Mount& mount = *location->mount;
  if (!location->is_mount_point()) {
    return fail(EINVAL, fmt::format("{} is not a mount point; unmount {} instead",
                                    location->path.string(), mount.point.string()));
  }
  if (::geteuid() != 0 && ::geteuid() != mount.owner) {
    return fail(EPERM, fmt::format("{} belongs to another user; unmount it as its owner or as root",
                                   mount.point.string()));
  }
  // This process must not be one that keeps the mount busy.
  if (::chdir("/") != 0) return fail_system(errno, "cannot enter /");
  const daemon::Diagnosis diagnosis = daemon::diagnose(mount);
  if (arguments.has("export")) return export_and_unmount(mount, diagnosis);
  if (diagnosis.health != daemon::Health::kAnswers) return recover(mount, diagnosis);
  return unmount_and_close(mount);
}

}  // namespace

Command unmount_command() {
  return {.name = "unmount",
          .operands = {"DIR"},
          .summary = "Unmount a cache, and close its store",
          .details =
              "Returns once the store is closed. If the mount is busy, names the processes.\n"
              "Also removes a mount whose daemon has died or has not answered for 10 seconds.\n",
          .flags = {{"export", "", "leave a plain folder with all that the cache held"}},
          .examples =
              "  lrufs unmount ~/cache\n"
              "  lrufs unmount ~/.cache --export\n",
          .run = run_unmount};
}

}  // namespace lrufs::cli
