#include "fs/daemon/background.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

#include "fs/control/mount_table.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/health.h"
#include "fs/daemon/process.h"

namespace lrufs::daemon {
namespace {

// The forked side of `serve_in_background`.
int daemon_main(const MountSettings& settings, const control::Channel& parent, Descriptor& lock) {
  std::promise<void> opened;
  std::thread heartbeat([&parent, done = opened.get_future()] {
    while (done.wait_for(control::kHeartbeatInterval) == std::future_status::timeout) {
      (void)parent.send(control::Kind::kHeartbeat, "Opening the store");
    }
  });
  const auto stop_heartbeat = [&] {
    opened.set_value();
    heartbeat.join();
  };
  // Whoever interrupts `lrufs mount` expects no mount, and then this send fails.
  const auto announce = [&](const std::string& summary) {
    // Only now: autofs blocks all but its own process group at a folder that it is mounting.
    ::setsid();
    stop_heartbeat();
    send_to_null(STDERR_FILENO);
    return parent.send(control::Kind::kDone, summary).map([&] { lock.reset(); });
  };
  const Result<> served = serve(settings, announce, [&](std::string_view warning) {
    (void)parent.send(control::Kind::kOutput, warning);
  });
  if (heartbeat.joinable()) {
    stop_heartbeat();
    parent.finish(fail(served.error()));
  }
  return served ? EXIT_SUCCESS : EXIT_FAILURE;
}

// Ends a daemon that hangs, and adds what it said on standard error, such as fusermount3's reason.
Error failure_to_start(const Forked& daemon, Error error) {
  if (error.message.empty()) {
    const bool hung = error.code == ETIMEDOUT;
    if (hung) ::kill(daemon.pid, SIGKILL);
    error.message =
        fmt::format("the daemon {} while opening the store; verify it with 'lrufs check'",
                    hung ? "hung" : "died");
  }
  const std::string said = daemon.errors.text();
  if (!said.empty()) error.message += " (" + said + ')';
  return error;
}

bool answers_at(const std::filesystem::path& point) {
  const Result<control::Location> location = control::locate(point);
  return location && location->is_mount_point() && probe(*location->mount) == Health::kAnswers;
}

}  // namespace

Result<std::string> serve_in_background(const MountSettings& settings, Descriptor& lock,
                                        const control::Follower& follower) {
  const Result<Forked> daemon = fork_child(lock);
  if (!daemon) return fail(daemon.error());
  if (daemon->pid == 0) std::exit(daemon_main(settings, daemon->channel, lock));

  Result<std::string> summary = daemon->channel.follow(follower);
  if (!summary) return fail(failure_to_start(*daemon, std::move(summary.error())));
  if (answers_at(settings.config.mount_point)) return summary;
  return fail(EIO, fmt::format("{} was mounted but does not answer; mount with -f to see why",
                               settings.config.mount_point.string()));
}

}  // namespace lrufs::daemon
