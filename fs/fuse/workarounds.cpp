#include "fs/fuse/workarounds.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include "fs/fuse/connection.h"
#include "store/util/descriptor.h"

namespace lrufs::fuse {

// A libfuse 3.18 that was built on a C library without statx, as conda-forge's is, never answers
// that request, and `stat` hangs. After one ENOSYS the kernel sends GETATTR instead.
bool refuse_if_statx(fuse_session* session, const void* request) {
  constexpr std::uint32_t kStatx = 52;  // older kernel headers lack FUSE_STATX
  fuse_in_header header{};
  std::memcpy(&header, request, sizeof header);
  if (header.opcode != kStatx) return false;
  const fuse_out_header refusal{.len = sizeof refusal, .error = -ENOSYS, .unique = header.unique};
  std::ignore = ::write(fuse_session_fd(session), &refusal, sizeof refusal);
  return true;
}

// Only the newest libfuse knows this notification.
bool try_to_prune(fuse_session* session, std::uint64_t id) {
  constexpr std::int32_t kPrune = 9;
  struct Notice {
    fuse_out_header header{.len = sizeof(Notice), .error = kPrune};
    std::uint32_t count = 1, padding = 0;
    std::uint64_t spare = 0, id = 0;
  };
  const Notice notice{.id = id};
  return ::write(fuse_session_fd(session), &notice, sizeof notice) > 0;
}

// Before 3.17, libfuse knows no TMPFILE. Its arguments and its reply are those of CREATE.
void pass_tmpfile_as_create(void* request) {
  constexpr std::uint32_t kTmpfile = 51;
  auto* header = static_cast<fuse_in_header*>(request);
  if (header->opcode == kTmpfile) header->opcode = FUSE_CREATE;
}

cache::XattrChange read_long_setxattr(std::string_view request) {
  constexpr std::uint32_t kKillSetgid = 1;
  struct {
    fuse_in_header header;
    std::uint32_t size, flags, more_flags, padding;
  } fixed{};
  request.remove_prefix(request.copy(reinterpret_cast<char*>(&fixed), sizeof fixed));
  const std::string_view name = request.substr(0, request.find('\0'));
  return {std::string(name), std::string(request.substr(name.size() + 1, fixed.size)),
          static_cast<int>(fixed.flags), (fixed.more_flags & kKillSetgid) != 0};
}

bool drops_privileges(std::string_view request) {
  constexpr std::uint32_t kInWrite = 1U << 2U;
  constexpr std::uint32_t kInSetattr = 1U << 11U;
  struct {
    fuse_in_header header;
    union {
      fuse_write_in write;
      std::uint32_t changes;
    };
  } fixed{};
  request.copy(reinterpret_cast<char*>(&fixed), sizeof fixed);
  if (fixed.header.opcode == FUSE_WRITE) return (fixed.write.write_flags & kInWrite) != 0;
  return fixed.header.opcode == FUSE_SETATTR && (fixed.changes & kInSetattr) != 0;
}

// libfuse knows only some flags, and before 3.17 it accepts FUSE_CAP_PARALLEL_DIROPS but never
// tells the kernel. So it writes its reply into a pipe that stands in for the device, and the flags
// are added on the way.
std::uint64_t process_init_with(std::uint64_t flags, fuse_session* session,
                                const fuse_buf& request) {
  constexpr std::uint64_t kHasMoreFlags = 1U << 30U;  // FUSE_INIT_EXT
  const auto* header = static_cast<const fuse_in_header*>(request.mem);
  const int fd = fuse_session_fd(session);
  const Descriptor device(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  std::array<int, 2> ends{};
  if (header->opcode != FUSE_INIT || !device || ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    fuse_session_process_buf(session, &request);
    return 0;
  }
  const Descriptor out(ends[0]);
  const Descriptor in(ends[1]);
  flags =
      (flags | kHasMoreFlags) & offered_flags({static_cast<const char*>(request.mem), header->len});

  ::dup3(in.get(), fd, O_CLOEXEC);
  fuse_session_process_buf(session, &request);
  ::dup3(device.get(), fd, O_CLOEXEC);

  // Older kernel headers lack `flags2`.
  struct {
    fuse_out_header header;
    std::array<std::uint32_t, 3> versions_and_read_ahead;
    std::uint32_t flags;
    std::array<std::uint32_t, 4> sizes;
    std::uint32_t flags2;
    std::array<char, 256> later_fields;
  } reply{};
  const ssize_t size = ::read(out.get(), &reply, sizeof reply);
  reply.flags |= static_cast<std::uint32_t>(flags);
  reply.flags2 |= static_cast<std::uint32_t>(flags >> 32U);
  // It fails only if the mount is gone, which the next read reports.
  [[maybe_unused]] const ssize_t written = ::write(fd, &reply, std::max<ssize_t>(size, 0));
  return flags;
}

}  // namespace lrufs::fuse
