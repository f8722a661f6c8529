#include "fs/daemon/handover/supervisor.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <vector>

#include "fs/daemon/handover/message.h"

namespace lrufs::handover {
namespace {

using Clock = std::chrono::steady_clock;

// It gives up after 20 daemons in a row that served for less than a second, or 5 that never did.
constexpr std::chrono::seconds kShortLife{1};
constexpr int kMostStrikes = 20;
constexpr int kStrikesForNoStart = 4;

struct Watch {
  Message serving;  // the last such message
  std::optional<Clock::time_point> ready_at;
  std::optional<int> status;
  bool is_stopping = false;
};

// Returns when no daemon is left.
void follow(int socket, int signals, Watch& watch) {
  for (;;) {
    std::array<pollfd, 2> sources{{{socket, POLLIN, 0}, {signals, POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), -1);
    if (sources[0].revents != 0) {
      Result<Message> message = receive(socket);
      if (!message) return;
      if (message->step == Step::kEnded) watch.status = message->number;
      if (message->step == Step::kReady) {
        watch.ready_at = Clock::now();
        notify_service_manager();
      }
      if (message->step != Step::kServing) continue;
      watch.serving = std::move(*message);
    } else if (signalfd_siginfo signal{}; ::read(signals, &signal, sizeof signal) > 0) {
      watch.is_stopping = true;
    }
    if (watch.is_stopping && watch.serving.number > 0) ::kill(watch.serving.number, SIGTERM);
  }
}

// The kernel reports an error on a connection that was unmounted or aborted.
bool has_connection(const Message& serving) {
  const auto device = serving.files.find(Role::kDevice);
  if (device == serving.files.end()) return false;
  pollfd state{.fd = device->second.get()};
  return ::poll(&state, 1, 0) == 0;
}

// Gives the socket of the new daemon. If it cannot start, that is at its end at once.
Descriptor restart(Watch& watch, const std::string& label) {
  std::array<int, 2> ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  const Descriptor theirs(ends[1]);
  Message& serving = watch.serving;
  (void)send(ends[0], serving);
  serving.number = spawn(serving.files[Role::kProgram], kResumeCommand, ends[1], label).value_or(0);
  if (watch.is_stopping && serving.number > 0) ::kill(serving.number, SIGTERM);
  return Descriptor(ends[0]);
}

// A killed daemon's notifier may be waiting for a caller's lock, and then keeps the connection
// open. Failing the requests frees it, so that the mount is dead and not hung.
void fail_requests(int device) {
  constexpr std::int32_t kNotifyResend = 7;
  std::vector<char> request(2U << 20U);
  fuse_out_header answer{.len = sizeof answer, .error = kNotifyResend};
  std::ignore = ::write(device, &answer, sizeof answer);
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
  for (pollfd waiting{device, POLLIN, 0};
       Clock::now() < deadline && ::poll(&waiting, 1, 100) > 0;) {
    if (::read(device, request.data(), request.size()) <= 0) continue;
    answer.error = -ENOTCONN;
    answer.unique = reinterpret_cast<const fuse_in_header*>(request.data())->unique;
    std::ignore = ::write(device, &answer, sizeof answer);
  }
}

}  // namespace

int supervise(Descriptor socket, const std::string& label) {
  sigset_t stops = stop_signals();
  if (std::signal(SIGHUP, SIG_IGN) == SIG_IGN) {
    sigdelset(&stops, SIGHUP);  // under nohup
  } else {
    std::signal(SIGHUP, SIG_DFL);
  }
  ::sigprocmask(SIG_BLOCK, &stops, nullptr);
  std::signal(SIGCHLD, SIG_IGN);  // so that none is left a zombie
  const Descriptor signals(::signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK));

  Watch watch;
  for (int strikes = 0; socket && strikes < kMostStrikes;) {
    follow(socket.get(), signals.get(), watch);
    if (watch.status || !has_connection(watch.serving)) return watch.status.value_or(EXIT_FAILURE);
    if (const auto ready_at = std::exchange(watch.ready_at, std::nullopt)) {
      strikes = Clock::now() - *ready_at < kShortLife ? strikes + 1 : 0;
    } else {
      strikes += kStrikesForNoStart;
    }
    if (strikes < kMostStrikes) socket = restart(watch, label);
  }
  fail_requests(watch.serving.files[Role::kDevice].get());
  std::fputs("lrufs: the daemon keeps dying, so it is not started again; see its log\n", stderr);
  return EXIT_FAILURE;
}

void become_supervisor(Descriptor socket, const std::string& label) {
  const sigset_t stops = stop_signals();
  ::sigprocmask(SIG_BLOCK, &stops, nullptr);
  ::fcntl(socket.get(), F_SETFD, 0);
  ::execl("/proc/self/exe", "lrufs", kSuperviseCommand, std::to_string(socket.get()).c_str(),
          label.c_str(), nullptr);
  std::_Exit(supervise(std::move(socket), label));
}

// The protocol of sd_notify(3), which is too small to link libsystemd for.
void notify_service_manager() {
  const char* name = std::getenv("NOTIFY_SOCKET");
  if (name == nullptr) return;
  const std::string state = "READY=1\nMAINPID=" + std::to_string(::getpid());
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = std::string_view(name).copy(address.sun_path, sizeof address.sun_path);
  if (name[0] == '@') address.sun_path[0] = '\0';
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL | MSG_DONTWAIT,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

}  // namespace lrufs::handover
