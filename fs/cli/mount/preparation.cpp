#include "fs/cli/mount/preparation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "fs/cli/mount/options.h"
#include "fs/cli/mount/unmounting.h"
#include "fs/cli/terminal.h"
#include "fs/control/channel.h"
#include "fs/control/mount_table.h"
#include "fs/daemon/daemon_process.h"
#include "fs/daemon/health.h"
#include "fs/daemon/mount_lock.h"
#include "fs/util/folders.h"
#include "fs/util/phrases.h"
#include "store/util/descriptor.h"

namespace lrufs::cli {
namespace {

// The holder may have to find a daemon silent, wait for it to end, and then open the store.
constexpr std::chrono::seconds kLongestLockWait = 3 * control::kPatience;
// With --import it is as a rule another login, which may be copying a whole cache.
constexpr std::chrono::minutes kLongestImportWait{10};

Result<> require_fuse() {
  if (const Descriptor device(::open("/dev/fuse", O_RDWR | O_CLOEXEC)); device) return {};
  const int code = errno;
  const std::string_view fix =
      code == EACCES ? "have root run 'chmod 666 /dev/fuse', the mode that desktops give it"
                     : "run 'sudo modprobe fuse', or start the container with --device /dev/fuse";
  return fail(code, fmt::format("FUSE is not available (/dev/fuse: {}); {}",
                                std::generic_category().message(code), fix));
}

bool repeats_options(const daemon::MountSettings& settings, const Mount& old) {
  const auto is_given = [&](const std::string& option) {
    return std::ranges::count(settings.mount.options, escaped_for_libfuse(option)) > 0;
  };
  // The mount table shows allow_root as allow_other.
  return std::ranges::all_of(given_options(old.options), [&](const std::string& option) {
    return is_given(option) || (option == "allow_other" && is_given("allow_root"));
  });
}

enum class MountPoint { kFree, kHasThisCache };

// Removes what dead or hung daemons left at the mount point.
Result<MountPoint> remove_dead_mounts(const daemon::MountSettings& settings) {
  const std::filesystem::path& point = settings.config.mount_point;
  for (;;) {
    const Result<control::Location> location = control::locate(point);
    if (!location) return fail(location.error());
    if (!location->mount) return MountPoint::kFree;
    if (!location->is_mount_point()) {
      return fail(EINVAL, fmt::format("{} is inside the cache at {}; mount somewhere else",
                                      point.string(), location->mount->point.string()));
    }
    const daemon::Diagnosis diagnosis = daemon::diagnose(*location->mount);
    if (diagnosis.health == daemon::Health::kAnswers) {
      if (settings.import_existing && location->mount->source == settings.mount.source) {
        return MountPoint::kHasThisCache;
      }
      return fail(EBUSY,
                  fmt::format("{} is already mounted; change it with 'lrufs resize' or 'lrufs "
                              "reload', or unmount it first",
                              point.string()));
    }
    if (Result<> recovered = recover(*location->mount, diagnosis); !recovered) {
      return fail(recovered.error());
    }
    const std::string flags = flags_of(*location->mount);
    if (location->mount->source != settings.mount.source) {
      complain("that mount had another store: it was made with " + flags);
    } else if (!repeats_options(settings, *location->mount)) {
      complain("that mount had other options: it was made with " + flags);
    }
  }
}

Result<> require_usable(const daemon::MountSettings& settings) {
  const std::string point = settings.config.mount_point;
  std::error_code error;
  const std::filesystem::directory_iterator names(point, error);
  if (!error && ::access(point.c_str(), W_OK) != 0 && errno == EACCES) {
    error = std::make_error_code(std::errc::permission_denied);
  }
  if (error) {
    return fail(error.value(), fmt::format("cannot mount at {}: {}; name a folder of your own",
                                           point, error.message()));
  }
  if (settings.nonempty || settings.import_existing ||
      names == std::filesystem::directory_iterator()) {
    return {};
  }
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> hidden;
  for (const std::filesystem::path& path : paths_in(point)) hidden.push_back(path.filename());
  std::ranges::sort(hidden);
  return fail(ENOTEMPTY, fmt::format("{} has files that a mount would hide ({}); give --import to "
                                     "copy them into the cache, or --nonempty to hide them",
                                     point, list_text(hidden, kMostNamed)));
}

// The deepest first.
std::vector<std::filesystem::path> absent_folders(std::filesystem::path folder) {
  std::vector<std::filesystem::path> absent;
  for (std::error_code error; !exists(folder, error) && !error; folder = folder.parent_path()) {
    absent.push_back(folder);
  }
  return absent;
}

Result<> make_mount_point(const std::filesystem::path& point) {
  std::error_code error;
  create_directories(point, error);
  if (!error) return {};
  return fail(error.value(), fmt::format("cannot make the folder {}: {}; name a folder of your own",
                                         point.string(), error.message()));
}

}  // namespace

Result<> with_mount_point(const daemon::MountSettings& settings,
                          const std::function<Result<>(Descriptor& lock)>& mount,
                          const std::function<Result<>()>& found) {
  if (Result<> fuse = require_fuse(); !fuse) return fuse;
  if (Result<> log = daemon::require_writable_log(settings); !log) return log;
  Result<Descriptor> lock =
      daemon::lock_mount_point(settings.config.mount_point,
                               settings.import_existing ? kLongestImportWait : kLongestLockWait);
  if (!lock) return fail(lock.error());
  const Result<MountPoint> point = remove_dead_mounts(settings);
  if (!point) return fail(point.error());
  if (*point == MountPoint::kHasThisCache) return found();

  const std::vector<std::filesystem::path> absent = absent_folders(settings.config.mount_point);
  Result<> mounted = make_mount_point(settings.config.mount_point)
                         .and_then([&] { return require_usable(settings); })
                         .and_then([&] { return mount(*lock); });
  if (!mounted) {
    for (const std::filesystem::path& folder : absent) ::rmdir(folder.c_str());
  }
  return mounted;
}

}  // namespace lrufs::cli
