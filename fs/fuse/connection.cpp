#include "fs/fuse/connection.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <tuple>

namespace lrufs::fuse {
namespace {

// Older kernel headers lack the names of some fields and flags that this file uses.
struct InitRequest {
  fuse_in_header header;
  std::uint32_t major, minor, max_readahead, flags, flags2;
};

InitRequest parse_init(std::string_view bytes) {
  InitRequest request{};
  bytes.copy(reinterpret_cast<char*>(&request), sizeof request);
  return request;
}

}  // namespace

std::uint64_t offered_flags(std::string_view init) {
  const InitRequest request = parse_init(init);
  return std::uint64_t{request.flags2} << 32U | request.flags;
}

Connection Connection::copy() const {
  const auto copy_of = [](const Descriptor& file) {
    return Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  };
  return {copy_of(device), copy_of(clone), number, init, granted};
}

bool Connection::is_alive() const {
  pollfd state{.fd = device.get()};
  return ::poll(&state, 1, 0) <= 0;
}

bool Connection::can_resend() const {
  constexpr std::uint64_t kHasResend = std::uint64_t{1} << 39U;
  return (offered_flags(init) & kHasResend) != 0;
}

void Connection::resend() const {
  constexpr std::int32_t kNotifyResend = 7;
  const fuse_out_header notice{.len = sizeof notice, .error = kNotifyResend};
  std::ignore = ::write(device.get(), &notice, sizeof notice);
}

bool Connection::can_fill_pages() const {
  constexpr std::uint32_t kMinorOfLinux612 = 41;
  return parse_init(init).minor >= kMinorOfLinux612;
}

// An odd number answers a request's interrupt. With no error that changes nothing, but it is
// refused unless the request itself is waiting.
bool Connection::is_unanswered(std::uint64_t request) const {
  const fuse_out_header answer{.len = sizeof answer, .unique = request | 1U};
  return ::write(device.get(), &answer, sizeof answer) > 0;
}

Result<> Connection::make_clone() {
  clone = Descriptor(::open("/dev/fuse", O_RDWR | O_CLOEXEC | O_NONBLOCK));
  const std::uint32_t original = device.get();
  if (clone && ::ioctl(clone.get(), FUSE_DEV_IOC_CLONE, &original) == 0) return {};
  return fail_system(errno, "cannot clone the connection to the kernel");
}

}  // namespace lrufs::fuse
