#include "fs/util/bind_mounts.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

namespace lrufs::cache {
namespace {

// Empty if it cannot be seen.
std::filesystem::path namespace_of(const std::string& process) {
  std::error_code hidden;
  return std::filesystem::read_symlink("/proc/" + process + "/ns/mnt", hidden);
}

}  // namespace

BindMounts::BindMounts(std::filesystem::path mount_point)
    : mount_point_(std::move(mount_point)),
      own_table_(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)),
      own_namespace_(namespace_of("self")) {}

const std::vector<std::string>& BindMounts::seen_by(pid_t process) {
  constexpr std::size_t kMostRemembered = 256;
  pollfd changed{own_table_.get(), POLLPRI, 0};
  if (::poll(&changed, 1, 0) > 0 || !device_) read_own();
  if (process <= 0 || process == last_own_) return own_;
  const auto known = std::ranges::find(foreign_, process, &Foreign::process);
  if (known != foreign_.end()) return known->folders;

  const std::string name = std::to_string(process);
  if (namespace_of(name) != own_namespace_) {
    if (const auto mounts = read_mounts(name)) {
      if (foreign_.size() == kMostRemembered) foreign_.erase(foreign_.begin());
      return foreign_.emplace_back(Foreign{process, folders_in(*mounts)}).folders;
    }
  }
  last_own_ = process;
  return own_;
}

// The daemon's own mount is the one on top when it first serves.
void BindMounts::read_own() {
  const std::vector<Mount> mounts = read_mounts().value_or(std::vector<Mount>());
  if (!device_) {
    device_ = 0;
    for (const Mount& mount : mounts) {
      if (mount.is_lrufs() && mount.point == mount_point_) device_ = mount.device;
    }
  }
  own_ = folders_in(mounts);
  foreign_.clear();
}

std::vector<std::string> BindMounts::folders_in(const std::vector<Mount>& mounts) const {
  std::vector<std::string> folders;
  for (const Mount& mount : mounts) {
    if (mount.device == device_ && !mount.read_only && mount.root != "/") {
      folders.push_back(mount.root.relative_path());
    }
  }
  return folders;
}

}  // namespace lrufs::cache
