#include "fs/fuse/session.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>
#include <cstdarg>
#include <cstdio>

#include "fs/fuse/request.h"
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

fuse_lowlevel_ops all_handlers(const cache::Config& config) {
  fuse_lowlevel_ops handlers{};
  handlers.init = on_init;
  add_name_handlers(handlers);
  add_file_handlers(handlers);
  add_directory_handlers(handlers);
  add_attribute_handlers(handlers);
  // With these, the kernel asks for an attribute before every write.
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

Session new_session(const MountOptions& options, Context& context) {
  std::vector<std::string> words{"lrufs", "-odefault_permissions,subtype=lrufs",
                                 "-ofsname=" + escape_option(options.source)};
  for (const std::string& option : options.options) words.push_back("-o" + option);
  fuse_args arguments = FUSE_ARGS_INIT(0, nullptr);
  for (const std::string& word : words) fuse_opt_add_arg(&arguments, word.c_str());
  const fuse_lowlevel_ops handlers = all_handlers(context.cache.config());
  Session session(fuse_session_new(&arguments, &handlers, sizeof handlers, &context));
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

}  // namespace

bool EndSession::is_mounted() const {
  return device && device == device_at(mount_point);
}

void EndSession::operator()(fuse_session* session) const {
  // libfuse unmounts by path. If ours was detached and lives on, as in a container, that would hit
  // whatever is there now. It skips the step for a descriptor that has no connection.
  if (device && !is_mounted()) {
    const Descriptor unconnected(::open("/dev/fuse", O_RDWR | O_CLOEXEC));
    ::dup3(unconnected.get(), fuse_session_fd(session), O_CLOEXEC);
  }
  fuse_session_unmount(session);
  fuse_session_destroy(session);
}

Result<Session> mount_session(const std::filesystem::path& mount_point, const MountOptions& options,
                              Context& context) {
  fuse_set_log_func(log_libfuse);
  std::string reason;
  complaint = &reason;
  Session session = new_session(options, context);
  const bool mounted = session && fuse_session_mount(session.get(), mount_point.c_str()) == 0;
  complaint = nullptr;
  if (!mounted) {
    if (reason.empty()) reason = "fusermount3 refused";
    return fail(session ? EIO : EINVAL, "cannot mount " + mount_point.string() + ": " + reason);
  }
  session.get_deleter() = {mount_point, device_at(mount_point)};
  const int fd = fuse_session_fd(session.get());
  ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK);
  return session;
}

}  // namespace lrufs::fuse
