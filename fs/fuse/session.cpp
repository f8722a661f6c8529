#include "fs/fuse/session.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <spawn.h>
#include <spdlog/spdlog.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "fs/fuse/request.h"
#include "fs/fuse/workarounds.h"
#include "store/util/descriptor.h"

namespace lrufs::fuse {
namespace {

// Set while this thread mounts, to catch libfuse's reason for a failure.
thread_local std::string* complaint = nullptr;

void log_libfuse(fuse_log_level /*level*/, const char* format, va_list arguments) {
  std::array<char, 1024> buffer{};
  std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  std::string_view text = buffer.data();
  if (text.starts_with("fuse: ")) text.remove_prefix(6);
  while (text.ends_with('\n')) text.remove_suffix(1);
  if (complaint != nullptr) {
    *complaint += text;
  } else {
    spdlog::warn("libfuse: {}", text);
  }
}

// What is left off, and why:
//   the writeback cache    a rejected write would fail late, as EIO, where shells lose it
//   lock handlers          the kernel's own flock and fcntl locks are right, and free
//   cached symlinks        following one is a use, and must be seen
//   automatic readdirplus  every listing refreshes the access times that `ls -lu` shows
//   automatic invalidation it would ask for attributes before reads, and drop pages on `touch`
//   asynchronous direct I/O  all of one large write would arrive at once, and wait in memory
void on_init(void* /*context*/, fuse_conn_info* connection) {
  constexpr unsigned kWanted = FUSE_CAP_ASYNC_READ | FUSE_CAP_ATOMIC_O_TRUNC |
                               FUSE_CAP_READDIRPLUS | FUSE_CAP_PARALLEL_DIROPS;
  connection->want = connection->capable & kWanted;
  connection->max_write = 1U << 20U;
  // Releases are background requests. Held back, they would make closed files look open.
  connection->max_background = 65535;
  connection->congestion_threshold = 65535;
}

// Those that libfuse cannot ask for.
std::uint64_t flags_for(const cache::Config& config, const MountOptions& options) {
  constexpr std::uint64_t kAllowIdmap = std::uint64_t{1} << 40U;
  std::uint64_t flags = kDropsPrivileges;
  // So that no lookup queues behind one that waits for the network.
  if (config.remote || config.origin) flags |= FUSE_PARALLEL_DIROPS;
  // A default ACL takes the place of the umask, so the kernel must leave that to the cache.
  if (config.xattr) flags |= FUSE_POSIX_ACL | FUSE_DONT_MASK | kLongSetxattr;
  // Most requests then name no user, which libfuse needs for allow_root.
  const auto has = [&](const char* name) { return std::ranges::count(options.options, name) > 0; };
  if (has("allow_other") && !has("allow_root")) flags |= kAllowIdmap;
  return flags;
}

fuse_lowlevel_ops all_handlers(const cache::Config& config) {
  fuse_lowlevel_ops handlers = config.origin ? origin_handlers() : ordinary_handlers();
  handlers.init = on_init;
  // With these, the kernel asks for an attribute before it writes to a file.
  if (config.xattr) add_xattr_handlers(handlers);
  return handlers;
}

// libfuse splits options at commas.
std::string escape_option(std::string_view value) {
  std::string text;
  for (const char character : value) {
    if (character == ',' || character == '\\') text += '\\';
    text += character;
  }
  return text;
}

fuse_session* new_session(const MountOptions& options, Context& context) {
  fuse_set_log_func(log_libfuse);
  std::vector<std::string> words{"lrufs", "-odefault_permissions,subtype=lrufs",
                                 "-ofsname=" + escape_option(options.source)};
  for (const std::string& option : options.options) words.push_back("-o" + option);
  fuse_args arguments = FUSE_ARGS_INIT(0, nullptr);
  for (const std::string& word : words) fuse_opt_add_arg(&arguments, word.c_str());
  const fuse_lowlevel_ops handlers = all_handlers(context.cache.config());
  fuse_session* session = fuse_session_new(&arguments, &handlers, sizeof handlers, &context);
  fuse_opt_free_args(&arguments);
  return session;
}

// Of the mount that is on top there. The kernel answers this without a request.
std::optional<dev_t> device_at(const std::filesystem::path& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, 0, &status) != 0)
    return std::nullopt;
  return makedev(status.stx_dev_major, status.stx_dev_minor);
}

// By default a mapped file is read in requests of 128 KiB. Only root may change that, and only
// after INIT. A larger size gains no more, and a single fault reads all of it.
void raise_read_ahead(dev_t device) {
  constexpr int kReadAheadKiB = 512;
  std::ofstream(fmt::format("/sys/class/bdi/{}:{}/read_ahead_kb", major(device), minor(device)))
      << kReadAheadKiB;
}

// libfuse can unmount only what the same session has mounted.
void detach(const std::filesystem::path& point) {
  if (::umount2(point.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) return;
  const std::array<const char*, 5> words{"fusermount3", "-uqz", "--", point.c_str(), nullptr};
  pid_t child = 0;
  if (::posix_spawnp(&child, words[0], nullptr, nullptr, const_cast<char* const*>(words.data()),
                     environ) == 0) {
    TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  }
}

}  // namespace

Session::Session(const MountOptions& options, Context& context)
    : mount_point_(context.cache.config().mount_point), session_(new_session(options, context)) {}

Result<std::unique_ptr<Session>> Session::mount(const MountOptions& options, Context& context) {
  const cache::Config& config = context.cache.config();
  std::string reason;
  complaint = &reason;
  std::unique_ptr<Session> session(new Session(options, context));
  const bool is_made = session->get() != nullptr;
  const bool mounted =
      is_made && fuse_session_mount(session->get(), config.mount_point.c_str()) == 0;
  complaint = nullptr;
  if (!mounted) {
    if (reason.empty()) reason = "fusermount3 refused";
    return fail(is_made ? EIO : EINVAL,
                "cannot mount " + config.mount_point.string() + ": " + reason);
  }
  session->unmounts_ = true;
  const int fd = fuse_session_fd(session->get());
  session->connection_ = {.device = Descriptor(::fcntl(fd, F_DUPFD_CLOEXEC, 0)),
                          .number = device_at(config.mount_point).value_or(0)};
  return session->answer_init(flags_for(config, options))
      .and_then([&] { return session->prepare_for_crash(config); })
      .map([&] {
        raise_read_ahead(session->connection_.number);
        return std::move(session);
      });
}

// libfuse serves nothing before an INIT. The kernel drops its second answer to the first one.
Result<std::unique_ptr<Session>> Session::adopt(Connection connection, const MountOptions& options,
                                                Context& context) {
  std::unique_ptr<Session> session(new Session(options, context));
  session->is_adopted_ = true;
  Descriptor own(::fcntl(connection.reader(), F_DUPFD_CLOEXEC, 0));
  if (session->get() == nullptr ||
      fuse_session_mount(session->get(), fmt::format("/dev/fd/{}", own.get()).c_str()) != 0) {
    return fail(EIO, "libfuse cannot take over the connection to the kernel");
  }
  own.release();
  const fuse_buf init{.size = connection.init.size(), .mem = connection.init.data()};
  fuse_session_process_buf(session->get(), &init);
  session->connection_ = std::move(connection);
  return session->prepare_for_crash(context.cache.config()).map([&] { return std::move(session); });
}

// The kernel has queued it by the time that the mount returns.
Result<> Session::answer_init(std::uint64_t flags) {
  fuse_buf buffer{};
  const int size = fuse_session_receive_buf(session_, &buffer);
  if (size > 0) {
    connection_.init.assign(static_cast<const char*>(buffer.mem), size);
    connection_.granted = process_init_with(flags, session_, buffer);
  }
  std::free(buffer.mem);
  const int fd = fuse_session_fd(session_);
  ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK);
  if (size > 0) return {};
  return fail(ENOENT, mount_point_.string() + " was unmounted at once; mount it again");
}

// Requests that a dead daemon has read must fail if they cannot be sent again, or callers hang.
Result<> Session::prepare_for_crash(const cache::Config& config) {
  if (!config.keep_alive || connection_.can_resend() || connection_.clone) return {};
  return connection_.make_clone().map(
      [&] { ::dup3(connection_.clone.get(), fuse_session_fd(session_), O_CLOEXEC); });
}

bool Session::is_mounted() const {
  return connection_.number == device_at(mount_point_);
}

// Unmounting goes by path. If ours was detached and lives on, as in a container, that would hit
// whatever is there now. libfuse skips the step for a descriptor that has no connection.
Session::~Session() {
  if (session_ == nullptr) return;
  const bool unmounts = unmounts_ && (connection_.number == 0 || is_mounted());
  connection_ = {};
  if (!unmounts && !is_adopted_ && fuse_session_fd(session_) >= 0) {
    const Descriptor unconnected(::open("/dev/fuse", O_RDWR | O_CLOEXEC));
    ::dup3(unconnected.get(), fuse_session_fd(session_), O_CLOEXEC);
  }
  fuse_session_unmount(session_);
  fuse_session_destroy(session_);
  if (unmounts && is_adopted_) detach(mount_point_);
}

}  // namespace lrufs::fuse
