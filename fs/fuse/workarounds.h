#pragma once

#include <cstdint>
#include <string_view>

#include "fs/cache/api/calls.h"
#include "fs/fuse/libfuse.h"

// What some releases of libfuse get wrong.
namespace lrufs::fuse {

// Answers a STATX request with ENOSYS, and gives whether it was one.
bool refuse_if_statx(fuse_session* session, const void* request);

// Has the kernel forget a node that is not in use, which takes no lock. False before Linux 6.18.
bool try_to_prune(fuse_session* session, std::uint64_t id);

// The name that the kernel gives a file that is made with O_TMPFILE.
inline constexpr std::string_view kTmpfileName = "/";
// Turns a TMPFILE request into a CREATE of that name.
void pass_tmpfile_as_create(void* request);

// With this flag of INIT, a SETXATTR also says whether an ACL clears the setgid bit. libfuse then
// misreads it, so this does.
inline constexpr std::uint64_t kLongSetxattr = 1U << 29U;
cache::XattrChange read_long_setxattr(std::string_view request);

// With this flag of INIT, the daemon clears setuid and setgid bits. That saves a request before
// each chown, and with extended attributes before most writes. Some releases of libfuse hide when
// to.
inline constexpr std::uint64_t kDropsPrivileges = 1U << 28U;
bool drops_privileges(std::string_view request);

// Processes INIT. It adds to the reply those of the flags that the kernel offers, and gives them.
std::uint64_t process_init_with(std::uint64_t flags, fuse_session* session,
                                const fuse_buf& request);

}  // namespace lrufs::fuse
