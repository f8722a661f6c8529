#include <string>

#include "fs/cli/commands/commands.h"
#include "fs/cli/mount/background.h"
#include "fs/cli/mount/daemon.h"
#include "fs/cli/mount/preparation.h"
#include "fs/cli/mount/settings.h"
#include "fs/cli/terminal.h"

namespace lrufs::cli {
namespace {

Result<> mount_cache(const Arguments& arguments, const OnMounted& on_mounted) {
  const Result<MountSettings> settings = parse_mount_settings(arguments);
  if (!settings) return fail(settings.error());
  return with_mount_point(*settings, [&](Descriptor& lock) {
    if (!settings->foreground) return serve_in_background(*settings, lock).and_then(on_mounted);
    return serve(*settings, [&](const std::string& summary) {
      lock.reset();
      return on_mounted(summary);
    });
  });
}

Result<> run_mount(const Arguments& arguments) {
  // A mount that works is not undone because nobody reads about it.
  return mount_cache(arguments, [](const std::string& summary) {
    (void)print(summary);
    return Result<>();
  });
}

Result<> run_mount_helper(const Arguments& arguments) {
  return mount_cache(arguments, [](const std::string&) { return Result<>(); });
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
