#include "fs/cli/mount/daemon.h"

#include <fmt/format.h>
#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <future>
#include <memory>
#include <thread>

#include "fs/control/address.h"
#include "fs/control/answers.h"
#include "fs/control/mount_table.h"
#include "fs/util/printable.h"

namespace lrufs::cli {
namespace {

std::atomic<bool> stop_signalled = false;
std::atomic<fuse::Filesystem*> signalled_filesystem = nullptr;

void on_stop_signal(int /*signal*/) {
  const int saved_errno = errno;
  stop_signalled = true;
  if (fuse::Filesystem* filesystem = signalled_filesystem) filesystem->stop();
  errno = saved_errno;
}

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    if (signal == SIGHUP && std::signal(signal, SIG_IGN) == SIG_IGN) continue;  // under nohup
    ::sigaction(signal, &action, nullptr);
    sigaddset(&stops, signal);
  }
  ::sigprocmask(SIG_UNBLOCK, &stops, nullptr);
}

void prepare_process() {
  catch_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ::umask(S_IRWXG | S_IRWXO);
  // The store keeps many files open.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  // It also frees and takes buffers of megabytes all the time. Given back to the kernel, each would
  // have to be faulted in again.
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
  // With an arena for each thread, what one has freed would be of no use to the others.
  ::mallopt(M_ARENA_MAX, 1);
}

// The protocol of sd_notify(3), which is too small to link libsystemd for.
void notify_service_manager(std::string_view state) {
  const char* name = std::getenv("NOTIFY_SOCKET");
  if (name == nullptr) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = std::string_view(name).copy(address.sun_path, sizeof address.sun_path);
  if (name[0] == '@') address.sun_path[0] = '\0';
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

bool is_mounted(const std::string& source) {
  return std::ranges::count(control::mounted_caches(), source, &control::Mount::source) > 0;
}

// umount(8) returns before the store is closed, so one that is in use but not mounted gets time.
Result<std::unique_ptr<fuse::Filesystem>> mount_when_free(const MountSettings& settings) {
  const auto deadline = std::chrono::steady_clock::now() + control::kPatience;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    auto filesystem = fuse::Filesystem::mount(settings.config, settings.mount);
    if (filesystem || filesystem.error().code != EBUSY || stop_signalled ||
        is_mounted(settings.mount.source) || std::chrono::steady_clock::now() > deadline) {
      return filesystem;
    }
  }
}

// Gives where the log goes. A log that cannot be written is no reason to go without the cache.
std::string open_log(Log& log, const MountSettings& settings) {
  std::optional<std::filesystem::path> file = settings.log_file;
  const auto& store = settings.config.store.folder;
  if (!file && store && !settings.foreground) file = *store / "lrufs.log";
  if (file) {
    const Result<> opened = log.write_to_file(*file);
    if (opened) return *file;
    spdlog::warn("{}", opened.error().message);
  }
  if (settings.foreground) {
    log.write_to_standard_error();
    return "standard error";
  }
  log.write_to_syslog();
  return "syslog";
}

Result<control::Mount> mount_at(const std::filesystem::path& mount_point) {
  const Result<control::Location> location = control::locate(mount_point);
  if (!location) return fail(location.error());
  if (!location->is_mount_point()) {
    return fail(ENOENT, mount_point.string() + " was unmounted at once; mount it again");
  }
  return *location->mount;
}

Result<> serve_mounted(fuse::Filesystem& filesystem, const MountSettings& settings,
                       const std::function<Result<>()>& announce) {
  const Result<control::Mount> mount = mount_at(settings.config.mount_point);
  Result<Descriptor> listener = mount.and_then(control::listen_for);
  if (!listener) return fail(listener.error());
  const auto answer = [&](const control::Request& request, const control::Channel& client) {
    return control::answer(request, filesystem.admin(), client);
  };
  control::Server server(std::move(*listener),
                         {answer, [&] { filesystem.stop(); }, settings.audience, *mount});

  // From here on `run` must be reached, as commands may be waiting for it.
  signalled_filesystem = &filesystem;
  if (stop_signalled) filesystem.stop();
  // Beside `run`, so that the mount works while the announcement waits for the shared tier.
  auto announcing = std::async(std::launch::async, [&] {
    return announce().or_else([&](const Error& /*error*/) { filesystem.stop(); });
  });
  const Result<> closed = filesystem.run();
  const Result<> announced = announcing.get();
  signalled_filesystem = nullptr;

  if (closed) {
    spdlog::info("unmounted, and closed the store");
  } else {
    spdlog::error("{}", closed.error().message);
  }
  server.announce_closed(closed);
  return announced ? closed : announced;
}

}  // namespace

Result<> serve(const MountSettings& settings, const OnMounted& on_mounted,
               const std::function<void(const std::string&)>& warn) {
  prepare_process();
  Log log(settings.log_level);
  const auto filesystem = mount_when_free(settings);
  if (!filesystem) return fail(filesystem.error());

  return serve_mounted(**filesystem, settings, [&]() -> Result<> {
    // So as to keep no other filesystem busy.
    if (::chdir("/") != 0) return fail_system(errno, "cannot enter /");
    const std::string point = settings.config.mount_point;
    const std::string store = settings.config.store.folder.value_or("memory");
    const std::string log_place = open_log(log, settings);
    spdlog::info("lrufs {} (pid {}) mounted {} from {}", LRUFS_VERSION, ::getpid(), point, store);
    if (const std::string warning = warn ? (*filesystem)->remote_warning() : ""; !warning.empty()) {
      warn("warning: shared tier: " + warning);
    }
    notify_service_manager(fmt::format("READY=1\nMAINPID={}", ::getpid()));
    return on_mounted(fmt::format("Mounted {}\n  store  {}\n  log    {}\n", cache::printable(point),
                                  cache::printable(store), cache::printable(log_place)));
  });
}

}  // namespace lrufs::cli
