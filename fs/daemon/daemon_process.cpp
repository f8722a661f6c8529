#include "fs/daemon/daemon_process.h"

#include <fmt/format.h>
#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <vector>

#include "store/util/scheduling.h"

namespace lrufs::daemon {
namespace {

std::atomic<bool> stop_requested = false;
std::atomic<fuse::Filesystem*> stoppable = nullptr;

void on_stop_signal(int /*signal*/) {
  const int saved_errno = errno;
  request_stop();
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

}  // namespace

void prepare_process() {
  catch_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ::umask(S_IRWXG | S_IRWXO);
  set_time_slice({});  // the daemon that started this one may have passed on a short one
  // The store keeps many files open.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  // It also frees and takes buffers of megabytes all the time. Given back to the kernel, each would
  // have to be faulted in again.
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  let_heap_shrink();
  // With an arena for each thread, what one has freed would be of no use to the others.
  ::mallopt(M_ARENA_MAX, 1);
}

void grow_heap_for(std::uint64_t inodes) {
  constexpr std::uint64_t kLeastForInode = 256;
  constexpr std::size_t kPiece = 1U << 20U;
  ::mallopt(M_TRIM_THRESHOLD, -1);
  std::vector<std::vector<char>> pieces(inodes * kLeastForInode / kPiece);
  for (std::vector<char>& piece : pieces) piece.resize(kPiece);
}

void let_heap_shrink() {
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

void request_stop() {
  stop_requested = true;
  if (fuse::Filesystem* filesystem = stoppable) filesystem->stop();
}

bool is_stop_requested() {
  return stop_requested;
}

void send_stops_to(fuse::Filesystem* filesystem) {
  stoppable = filesystem;
  if (stop_requested) request_stop();
}

Result<> require_writable_log(const MountSettings& settings) {
  if (!settings.log_file) return {};
  const std::filesystem::path& file = *settings.log_file;
  if (Result<> apart = fuse::check_log(settings.config, file); !apart) return apart;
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

}  // namespace lrufs::daemon
