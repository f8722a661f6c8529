#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "store/records.h"
#include "store/util/error.h"

// The arguments and results of filesystem calls.
namespace lrufs::cache {

using store::InodeNumber;
using store::Name;
using store::Timestamp;

// Called once: at once or later, and on the cache's thread unless the call says otherwise.
template <typename T = void>
using Reply = std::function<void(Result<T>)>;

// Names an open file or directory. None is given out twice.
enum class HandleId : std::uint64_t {};

// Names an open that waits, to interrupt it.
enum class Ticket : std::uintptr_t {};

struct NodeInfo {
  InodeNumber number{};
  store::Attributes attributes;
  std::uint32_t links = 0;
  std::uint64_t bytes = 0;  // without its holes
  bool is_watched = false;  // each `stat` must be seen, so its attributes may not be cached
  bool is_remote = false;   // it is only in the remote, so its name may not be cached for long
};

// A node that a client has found by its path.
struct Sighting {
  InodeNumber number{};
  store::Attributes attributes;
  std::uint64_t bytes = 0;  // of all beneath a directory
  std::string first_name;   // in a directory; empty if it has none
};

// A place in the order of eviction.
enum class InLine { kFirst, kLast };

struct NewNode {
  mode_t mode = 0;
  std::uint32_t rdev = 0;
  std::string target;  // of a symlink
};

enum class Rename { kReplace, kNoReplace, kExchange };

struct AttributeChanges {
  std::optional<mode_t> mode;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  std::optional<std::uint64_t> size;
  std::optional<Timestamp> atime;
  std::optional<Timestamp> mtime;
};

struct XattrChange {
  std::string name;
  std::optional<std::string> value;  // none removes it
  int flags = 0;                     // those of setxattr(2)
  bool drops_setgid = false;         // with an access ACL, from a caller outside the node's group
};

struct Opened {
  HandleId handle{};
  bool may_fail_at_close = false;  // or else `flush` need not be called
  NodeInfo node;
};

// For `df`.
struct Space {
  std::uint64_t bytes = 0;
  std::uint64_t unused_bytes = 0;
  std::uint64_t available_bytes = 0;  // to a write, by evicting
  std::uint64_t inodes = 0;
  std::uint64_t available_inodes = 0;
};

// Why the handles that are left will never be released.
enum class Ending {
  kUnmounted,  // they were all closed, but the kernel may drop its last releases
  kStopped,    // they are still open
};

// Listings give "." and ".." the cookies up to this.
inline constexpr std::uint64_t kDotDotCookie = 2;

}  // namespace lrufs::cache
