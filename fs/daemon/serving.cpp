#include "fs/daemon/serving.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <future>
#include <mutex>
#include <thread>

#include "fs/control/address.h"
#include "fs/control/answers.h"
#include "fs/daemon/daemon_process.h"
#include "fs/daemon/handover/successor.h"
#include "fs/daemon/handover/terms.h"
#include "fs/util/printable.h"

namespace lrufs::daemon {
namespace {

using handover::Message;
using handover::Role;
using handover::Step;

std::string encoded_terms(const Daemon& daemon) {
  const fuse::Connection& connection = daemon.filesystem->connection();
  std::string terms;
  records::append(terms, handover::Terms{.mount_point = daemon.settings.config.mount_point,
                                         .device = connection.number,
                                         .init = connection.init,
                                         .flags = daemon.settings.lasting_flags,
                                         .variables = handover::aws_variables(),
                                         .granted = connection.granted});
  return terms;
}

// A supervisor that has been killed is no reason to stop.
void report_to_supervisor(const Daemon& daemon, bool is_to_be_replaced) {
  if (!daemon.supervisor) return;
  Message serving{Step::kServing, ::getpid()};
  if (is_to_be_replaced) {
    serving.with(Role::kProgram, handover::own_program())
        .with_text(Role::kTerms, encoded_terms(daemon))
        .with(Role::kDevice, daemon.filesystem->connection().device)
        .with(Role::kJournal, daemon.filesystem->journal());
  }
  (void)handover::send(daemon.supervisor.get(), serving);
}

// It may have been unmounted here, and live on in a container.
Mount mount_of(const Daemon& daemon) {
  const dev_t device = daemon.filesystem->connection().number;
  for (const Mount& mount : control::mounted_caches()) {
    if (mount.device == device) return mount;
  }
  return {.device = device};
}

// One in a container is not in our table, and one that `umount -f` has cut off still is.
bool has_mount(const Daemon& daemon) {
  return daemon.filesystem->is_connected() || control::find_remaining({daemon.mount});
}

Result<Descriptor> open_program(const handover::Changes& changes) {
  Descriptor program(::open(changes.program.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (::fstat(program.get(), &status) == 0 && status.st_ino == changes.program_inode)
    return program;
  return fail(ENOENT, "the daemon cannot reach the program " + changes.program +
                          "; install it where the daemon's user and container can run it");
}

// Takes one `lrufs reload` at a time from the threads of commands to the cache's thread.
class Reloads {
 public:
  struct Job {
    std::unique_ptr<handover::Successor> successor;
    bool wants_keep_alive = false;
    std::promise<Result<>> outcome;
  };

  // The terms are taken now, since an unmount may end the connection under a reload.
  explicit Reloads(const Daemon& daemon) : terms_(encoded_terms(daemon)) {}

  Result<std::string> run(Daemon& daemon, const control::Channel& client) {
    const std::unique_lock one(running_, std::try_to_lock);
    if (!one) return fail(EBUSY, "another reload is under way; wait for it");
    Result<Job> job = prepare(daemon, client);
    if (!job) return fail(job.error());
    auto outcome = job->outcome.get_future();
    {
      const std::lock_guard lock(mutex_);
      if (is_closed_) return fail(ESHUTDOWN);
      job_ = std::move(*job);
    }
    daemon.filesystem->pause();
    return outcome.get().map([] { return std::string(); });
  }

  std::optional<Job> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(job_, std::nullopt);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    if (job_) std::exchange(job_, std::nullopt)->outcome.set_value(fail(ESHUTDOWN));
  }

 private:
  Result<Job> prepare(Daemon& daemon, const control::Channel& client) const {
    std::string bytes;
    const Result<std::string> received = client.follow({.output = [&](std::string_view piece) {
      bytes += piece;
      return Result<>();
    }});
    const auto changes = records::last<handover::Changes>(bytes);
    if (!received || !changes) return fail(EPROTO);
    if (!daemon.settings.config.store.folder) {
      return fail(EINVAL, "a cache with --memory cannot be handed over; unmount and mount again");
    }
    const Result<cache::Stats> stats = daemon.filesystem->admin()->stats();
    if (!stats) return fail(stats.error());
    if (stats->fault) return fail(EIO, *stats->fault);
    records::append(bytes, handover::Size{stats->inodes});
    return open_program(*changes)
        .and_then([&](const Descriptor& program) {
          return handover::Successor::start(program, terms_ + bytes,
                                            daemon.settings.config.mount_point);
        })
        .map([&](std::unique_ptr<handover::Successor> successor) {
          return Job{std::move(successor), std::ranges::count(changes->flags, "--keep-alive") > 0};
        });
  }

  const std::string terms_;
  std::mutex running_;
  std::mutex mutex_;  // keeps a job from being left for a thread that no longer looks
  std::optional<Job> job_;
  bool is_closed_ = false;
};

// A process in the foreground must stay, so it becomes the supervisor itself.
Result<> hand_over(Daemon& daemon, Reloads::Job& job, const std::string& snapshot) {
  const bool is_waited_for = daemon.settings.foreground;
  Result<SocketPair> sockets = SocketPair{};
  if (!daemon.supervisor && (is_waited_for || job.wants_keep_alive)) sockets = SocketPair::make();
  if (!sockets) return fail(sockets.error());
  const fuse::Connection& connection = daemon.filesystem->connection();
  return job.successor
      ->ask(Message{Step::kTakeOver}
                .with(Role::kDevice, connection.device)
                .with(Role::kClone, connection.clone)
                .with(Role::kSupervisor, daemon.supervisor ? daemon.supervisor : sockets->daemons)
                .with_text(Role::kSnapshot, snapshot))
      .and_then([&] {
        if (is_waited_for || !sockets->supervisors) return Result<>();
        return spawn_supervisor(sockets->supervisors, daemon.settings.config.mount_point);
      })
      .and_then([&] { return job.successor->let_go(); })
      .map([&] {
        if (is_waited_for) daemon.supervisors_end = std::move(sockets->supervisors);
      });
}

// How one stretch of serving has ended.
struct Stretch {
  Result<> outcome;
  std::optional<std::string> snapshot;  // to go on from, as the successor has failed
  pid_t successor = 0;
};

// Gives none if the reload was refused before the store was closed.
std::optional<Stretch> reload(Daemon& daemon, Reloads::Job job) {
  Result<std::string> snapshot = daemon.filesystem->suspend();
  const Result<> handed =
      snapshot.and_then([&](const std::string& state) { return hand_over(daemon, job, state); });
  const pid_t successor = job.successor->pid();
  job.successor.reset();
  job.outcome.set_value(handed);
  if (handed) return Stretch{.successor = successor};
  spdlog::error("the reload failed: {}", handed.error().message);
  if (snapshot) return Stretch{.snapshot = std::move(*snapshot)};
  return handed.error().code == EBUSY ? std::nullopt : std::optional(Stretch{handed});
}

// The supervisor lets go of the connection first, or unmounting could wait for an answer on it.
Result<> unmount_and_close(Daemon& daemon, control::Server& server) {
  daemon.ends_mount = true;
  report_to_supervisor(daemon, false);
  const auto closed =
      daemon.filesystem->close().and_then([&] { return daemon.filesystem->last_warnings(); });
  if (closed) {
    spdlog::info("unmounted, and closed the store");
  } else {
    spdlog::error("{}", closed.error().message);
  }
  server.announce_closed(closed.map([](const std::vector<std::string>& warnings) {
    std::string lines;
    for (const std::string& each : warnings)
      lines += "warning: remote: " + cache::printable(each) + '\n';
    return lines;
  }));
  return closed.map([](const auto& /*warnings*/) {});
}

Stretch serve_stretch(Daemon& daemon, const std::shared_future<Result<>>& announced) {
  Reloads reloads(daemon);
  const auto answer = [&](const control::Request& request,
                          const control::Channel& client) -> Result<std::string> {
    // The request may be meant for another mount, which has been given the device number.
    if (!has_mount(daemon)) return fail(ECONNREFUSED);
    if (request.verb != control::Verb::kReload) {
      return control::answer(request, *daemon.filesystem->admin(client.other_user()), client);
    }
    if (announced.wait_for(control::kPatience / 2) == std::future_status::timeout) {
      return fail(EBUSY, "the mount is still importing; reload it afterwards");
    }
    return reloads.run(daemon, client);
  };
  control::Server server(std::move(daemon.listener),
                         {answer, request_stop, daemon.settings.audience, daemon.mount,
                          daemon.settings.config.origin.has_value()});
  if (daemon.supervisor) (void)handover::send(daemon.supervisor.get(), {Step::kReady});

  std::optional<Stretch> ended;
  while (!ended && daemon.filesystem->serve()) {
    if (auto job = reloads.take()) ended = reload(daemon, std::move(*job));
  }
  reloads.close();
  return ended ? *std::move(ended) : Stretch{unmount_and_close(daemon, server)};
}

// The store has the limits, rules and policy, which may have changed since the flags were given.
Result<> go_on_from(Daemon& daemon, const std::string& snapshot) {
  const fuse::Connection connection = daemon.filesystem->connection().copy();
  send_stops_to(nullptr);
  daemon.filesystem.reset();
  cache::Config config = daemon.settings.config;
  config.limits = {};
  config.rules.reset();
  config.policy.reset();
  return daemon.open([&] {
    return fuse::Filesystem::resume(config, daemon.settings.mount, connection.copy(), snapshot);
  });
}

}  // namespace

Result<SocketPair> SocketPair::make() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_system(errno, "cannot make a socket");
  }
  return SocketPair{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<> spawn_supervisor(const Descriptor& socket, const std::string& label) {
  return handover::spawn(handover::own_program(), handover::kSuperviseCommand, socket.get(), label)
      .map([](pid_t /*pid*/) {});
}

// The supervisor must have the new journal before the store changes.
Result<> Daemon::open(const Opener& opener, const std::function<bool()>& may_wait) {
  const auto deadline = std::chrono::steady_clock::now() + control::kPatience;
  auto opened = opener();
  for (; !opened && opened.error().code == EBUSY && may_wait() &&
         std::chrono::steady_clock::now() < deadline;
       opened = opener()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  if (!opened) return fail(opened.error());
  filesystem = std::move(*opened);
  mount = mount_of(*this);
  return control::listen_for(mount).map([&](Descriptor socket) {
    listener = std::move(socket);
    report_to_supervisor(*this, settings.config.keep_alive);
    filesystem->start();
  });
}

Result<> Daemon::serve(const std::function<Result<>()>& announce) {
  // Beside serving, so that the mount works while the announcement waits for the remote.
  const std::shared_future announced =
      std::async(std::launch::async, [&] {
        return (announce ? announce() : Result<>()).or_else([](const Error& /*error*/) {
          request_stop();
        });
      }).share();
  Stretch stretch;
  do {
    send_stops_to(filesystem.get());
    stretch = serve_stretch(*this, announced);
    if (stretch.snapshot) stretch.outcome = go_on_from(*this, *stretch.snapshot);
  } while (stretch.snapshot && stretch.outcome);
  Result<> outcome = announced.get().and_then([&] { return stretch.outcome; });
  send_stops_to(nullptr);
  filesystem.reset();
  if (stretch.successor != 0 && is_stop_requested()) ::kill(stretch.successor, SIGTERM);
  return outcome;
}

}  // namespace lrufs::daemon
