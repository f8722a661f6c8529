#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "fs/cli/commands/commands.h"
#include "fs/cli/daemon.h"
#include "fs/cli/mount_options.h"
#include "fs/cli/mount_point.h"
#include "fs/cli/mount_settings.h"
#include "fs/cli/terminal.h"
#include "fs/control/mount_table.h"
#include "store/descriptor.h"

namespace lrufs::cli {
namespace {

Result<> require_fuse() {
  if (const Descriptor device(::open("/dev/fuse", O_RDWR | O_CLOEXEC)); device) return {};
  const int code = errno;
  const std::string_view fix =
      code == EACCES ? "have root run 'chmod 666 /dev/fuse', the mode that desktops give it"
                     : "run 'sudo modprobe fuse', or start the container with --device /dev/fuse";
  return fail(code, fmt::format("FUSE is not available (/dev/fuse: {}); {}",
                                std::generic_category().message(code), fix));
}

// Checked beforehand, as the log is opened only when the store has been changed.
Result<> require_writable_log(const MountSettings& settings) {
  if (!settings.log_file) return {};
  const std::filesystem::path& file = *settings.log_file;
  std::error_code error;
  int code = EISDIR;
  if (!is_directory(file, error)) {
    if (::access(file.c_str(), W_OK) == 0) return {};
    if (errno == ENOENT && (file.parent_path() == settings.config.store.folder ||
                            ::access(file.parent_path().c_str(), W_OK) == 0)) {
      return {};
    }
    code = errno;
  }
  return fail(code, fmt::format("cannot write the log {}: {}; give another --log-file",
                                file.string(), std::generic_category().message(code)));
}

// Removes what dead or wedged daemons left at the mount point.
Result<> vacate(const MountSettings& settings) {
  const std::filesystem::path& point = settings.config.mount_point;
  for (;;) {
    const Result<control::Location> location = control::locate(point);
    if (!location) return fail(location.error());
    if (!location->mount) return {};
    if (!location->is_mount_point()) {
      return fail(EINVAL, fmt::format("{} is inside the cache at {}; mount somewhere else",
                                      point.string(), location->mount->point.string()));
    }
    const Diagnosis diagnosis = diagnose(*location->mount);
    if (diagnosis.health == Health::kAnswers) {
      return fail(EBUSY,
                  fmt::format("{} is already mounted; change its limits with 'lrufs resize', "
                              "or unmount it first",
                              point.string()));
    }
    if (Result<> recovered = recover(*location->mount, diagnosis); !recovered) return recovered;
    if (location->mount->source != settings.mount.source) {
      complain("that mount had another store: it was made with " + store_flag(*location->mount));
    }
  }
}

Result<> require_usable(const MountSettings& settings) {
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
  if (settings.nonempty || names == std::filesystem::directory_iterator()) return {};
  return fail(ENOTEMPTY, fmt::format("{} has files that a mount would hide; move it aside, mount, "
                                     "and 'lrufs import' them, or give --nonempty",
                                     point));
}

Result<> start_daemon(const MountSettings& settings, const OnMounted& on_mounted) {
  if (settings.foreground) return serve(settings, on_mounted);
  const Result<std::string> summary = serve_in_background(settings);
  if (!summary) return fail(summary.error());
  const Result<control::Location> location = control::locate(settings.config.mount_point);
  if (!location || !location->is_mount_point() || probe(*location->mount) != Health::kAnswers) {
    return fail(EIO, fmt::format("{} was mounted but does not answer; mount with -f to see why",
                                 settings.config.mount_point.string()));
  }
  return on_mounted(*summary);
}

Result<> mount_cache(const MountSettings& settings, const OnMounted& on_mounted) {
  const std::filesystem::path& point = settings.config.mount_point;
  Result<> done =
      require_fuse().and_then([&] { return require_writable_log(settings); }).and_then([&] {
        return vacate(settings);
      });
  if (!done) return done;
  std::error_code error;
  std::vector<std::filesystem::path> absent;  // the deepest first
  for (auto folder = point; !exists(folder, error) && !error; folder = folder.parent_path()) {
    absent.push_back(folder);
  }
  create_directories(point, error);
  if (error) {
    return fail(error.value(),
                fmt::format("cannot make the folder {}: {}; name a folder of your own",
                            point.string(), error.message()));
  }
  done = require_usable(settings).and_then([&] { return start_daemon(settings, on_mounted); });
  if (done) return done;
  for (const std::filesystem::path& folder : absent) ::rmdir(folder.c_str());
  return done;
}

Result<> run_mount(const Arguments& arguments) {
  return parse_mount_settings(arguments).and_then([](const MountSettings& settings) {
    // A mount that works is not undone because nobody reads about it.
    return mount_cache(settings, [](const std::string& summary) {
      (void)print(summary);
      return Result<>();
    });
  });
}

Result<> run_mount_helper(const Arguments& typed) {
  const std::string& source = typed.operands.at(0);
  const Result<ExpandedOptions> expanded = expand_options(typed, mount_flags());
  if (!expanded) return fail(expanded.error());
  if (expanded->arguments.has("store")) return wrong_usage("the store is named twice; drop store=");
  const bool in_memory = expanded->arguments.has("memory");

  Arguments arguments{{typed.operands.at(1)}, typed.flags};
  if (!in_memory) arguments.flags.push_back({"store", source});
  Result<MountSettings> settings = parse_mount_settings(arguments);
  if (!settings) return fail(settings.error());
  // By the source, `mount -a` knows a line of fstab that is mounted already.
  if (in_memory) settings->mount.source = source;
  return mount_cache(*settings, [](const std::string&) { return Result<>(); });
}

}  // namespace

Command mount_command() {
  return {.name = "mount",
          .operands = {"DIR"},
          .summary = "Mount a cache",
          .details =
              "Makes DIR if needed, and returns once the mount works. The store remembers\n"
              "limits and rules: a limit given later replaces its old value, and any rule flag\n"
              "replaces all old rules. 'unlimited' switches a limit off.\n",
          .flags = mount_flags(),
          .examples =
              "  lrufs mount ~/cache --max-size 10G\n"
              "  lrufs mount /srv/cache --store /var/cache/store --group 'pkgs/*' -o allow_other\n",
          .run = run_mount};
}

Command mount_helper_command() {
  Command command = mount_command();
  command.operands = {"STORE", "DIR"};
  command.run = run_mount_helper;
  return command;
}

}  // namespace lrufs::cli
