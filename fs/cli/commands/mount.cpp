#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "fs/cli/commands/commands.h"
#include "fs/cli/import/kept_store.h"
#include "fs/cli/mount/preparation.h"
#include "fs/cli/mount/settings.h"
#include "fs/cli/mount/takeover.h"
#include "fs/cli/running_cache.h"
#include "fs/cli/terminal.h"
#include "fs/daemon/background.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/handover/supervisor.h"
#include "fs/util/phrases.h"
#include "fs/util/printable.h"

namespace lrufs::cli {
namespace {

// The kernel refuses an ordinary user with EPERM, and a security module with EACCES. In the
// foreground, fusermount3's words go straight to the terminal, so only its profile tells.
Error with_security_hint(Error error) {
  constexpr const char* kProfile = "/etc/apparmor.d/fusermount3";
  if (error.message.find("mount failed: Permission denied") != std::string::npos ||
      (error.message.ends_with("fusermount3 refused") && ::access(kProfile, F_OK) == 0)) {
    error.message +=
        "; AppArmor may forbid it ('sudo dmesg' tells): mount beneath your home folder, allow this "
        "one in /etc/apparmor.d/local/fusermount3, or start the container with --security-opt "
        "apparmor=unconfined";
  }
  return error;
}

bool may_users_let_others_in() {
  std::ifstream settings("/etc/fuse.conf");
  std::string word;
  while (settings >> word && word != "user_allow_other") std::getline(settings, word);
  return !settings.fail();
}

// libfuse asks for allow_other in place of allow_root, and fusermount3 complains of that.
Error naming_own_option(const daemon::MountSettings& settings, Error error) {
  const bool is_cause =
      error.message.find("user_allow_other") != std::string::npos ||
      (error.message.ends_with("fusermount3 refused") && !may_users_let_others_in());
  for (const char* option : {"allow_root", "allow_other"}) {
    if (!is_cause || std::ranges::count(settings.mount.options, option) == 0) continue;
    return {EPERM, fmt::format("users may give -o {} only if /etc/fuse.conf says so; run: echo "
                               "user_allow_other | sudo tee -a /etc/fuse.conf",
                               option)};
  }
  return error;
}

Result<std::string> mount_in_background(const daemon::MountSettings& settings, Descriptor& lock) {
  Progress progress;
  control::Follower follower = progress.follower();
  follower.output = [&](std::string_view warning) {
    progress.erase();
    complain_of_usage(warning);
    return Result<>();
  };
  return daemon::serve_in_background(settings, lock, follower);
}

Result<> mount_and_serve(const daemon::MountSettings& settings, Descriptor& lock,
                         const daemon::OnMounted& on_mounted) {
  const auto announce = [&](const std::string& summary) {
    return on_mounted(summary).map([&] { lock.reset(); });
  };
  return (settings.foreground ? daemon::serve(settings, announce, complain_of_usage)
                              : mount_in_background(settings, lock).and_then(announce))
      .map_error([&](Error error) { return naming_own_option(settings, std::move(error)); })
      .map_error(with_security_hint);
}

// Of the flags that a running cache tells of.
void warn_of_unmet_flags(const cache::Config& wanted) {
  const Result<std::string> text =
      RunningCache::holding(wanted.mount_point).and_then([](RunningCache running) {
        return running.gather({control::Verb::kStatsJson});
      });
  auto stats = nlohmann::json::parse(text.value_or(""), nullptr, /*allow_exceptions=*/false);
  if (!stats.is_object()) return;
  const auto differs = [&](const std::optional<std::uint64_t>& given, const char* key) {
    return given && stats[key] != (*given == policy::kUnlimited ? nullptr : nlohmann::json(*given));
  };
  std::vector<std::string> unmet;
  if (differs(wanted.limits.max_size, "max_size")) unmet.emplace_back("--max-size");
  if (differs(wanted.limits.max_entries, "max_entries")) unmet.emplace_back("--max-entries");
  if (differs(wanted.limits.max_inodes, "max_inodes")) unmet.emplace_back("--max-inodes");
  if (wanted.policy && wanted.policy != policy::policy_named(stats.value("policy", ""))) {
    unmet.emplace_back("--policy");
  }
  if (wanted.xattr && hides_xattrs(wanted.mount_point)) unmet.emplace_back("--xattr");
  if (unmet.empty()) return;
  complain(fmt::format("warning: the running cache differs in {}; unmount it first to change that",
                       list_text(unmet, unmet.size())));
}

Result<> mount_cache(const Arguments& arguments, const daemon::OnMounted& on_mounted) {
  const Result<daemon::MountSettings> settings = parse_mount_settings(arguments);
  if (!settings) return fail(settings.error());
  const auto mount_here = [&](Descriptor& lock) {
    const auto mount = [&](const daemon::OnMounted& then) {
      return mount_and_serve(*settings, lock, then);
    };
    const auto finish = [&](const std::string& summary) {
      forget_export(settings->config.store.folder);
      return on_mounted(summary);
    };
    return settings->import_existing ? take_over(*settings, mount, finish) : mount(finish);
  };
  return with_mount_point(*settings, mount_here, [&] {
    warn_of_unmet_flags(settings->config);
    // Or systemd would take the exit for a failure, and start the service again and again.
    if (settings->foreground) handover::notify_service_manager();
    return on_mounted(cache::printable(settings->config.mount_point.string()) +
                      " is mounted already.\n");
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
              "replaces all old rules. 'unlimited' switches a limit off.\n"
              "With --import it takes in the files that it finds, and can run at each login.\n"
              "With --origin, DIR shows a slow folder or a bucket, read-only, and caches what\n"
              "is read.\n",
          .flags = mount_flags(),
          .examples =
              "  lrufs mount ~/cache --max-size 10G\n"
              "  lrufs mount ~/.cache --max-size 20G --import --keep-alive\n"
              "  lrufs mount /srv/cache --store /var/cache/store -o allow_other\n"
              "  lrufs mount ~/data --origin s3://datasets/imagenet --max-size 200G\n",
          .run = run_mount};
}

Command mount_helper_command() {
  Command command = mount_command();
  command.operands = {"STORE", "DIR"};
  command.run = run_mount_helper;
  return command;
}

}  // namespace lrufs::cli
