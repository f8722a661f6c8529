// The lock is a name in the abstract socket namespace. A lock on the folder would not do: that may
// be absent, covered by a dead mount or about to be moved, and it does not tell who holds it.

#include "fs/daemon/mount_lock.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <thread>

#include "fs/control/address.h"
#include "fs/util/path_hash.h"

namespace lrufs::daemon {
namespace {

// In another mount namespace the same path is another folder.
std::string lock_name(const std::filesystem::path& point) {
  std::error_code error;
  return fmt::format("lrufs/mounting/{}/{:016x}",
                     std::filesystem::read_symlink("/proc/self/ns/mnt", error).string(),
                     path_hash(point));
}

}  // namespace

Result<Descriptor> lock_mount_point(const std::filesystem::path& point,
                                    std::chrono::milliseconds limit) {
  const std::string name = lock_name(point);
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    Result<Descriptor> lock = control::listen_at(name);
    if (lock || lock.error().code != EADDRINUSE) return lock;
    if (std::chrono::steady_clock::now() >= deadline) break;
  }
  const Result<ucred> holder = control::connect_at(name).map(&control::Channel::peer);
  if (!holder || (holder->uid != 0 && holder->uid != ::geteuid())) {
    return control::listen_at(name).value_or(Descriptor());
  }
  return fail(
      EBUSY,
      fmt::format("another 'lrufs mount' or export (pid {}) is still at work on {}; wait for "
                  "it, or end it",
                  holder->pid, point.string()));
}

}  // namespace lrufs::daemon
