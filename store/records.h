#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace lrufs::store {

// Lasts across remounts, and is never given to a second file that a record or chunk could name.
enum class InodeNumber : std::uint64_t {};
inline constexpr InodeNumber kRootInode{1};

// Nanoseconds since 1970.
using Timestamp = std::int64_t;

struct Attributes {
  std::uint64_t size = 0;
  Timestamp atime = 0;
  Timestamp mtime = 0;
  Timestamp ctime = 0;
  std::uint32_t mode = 0;  // type and permissions, as in st_mode
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::uint32_t rdev = 0;

  bool operator==(const Attributes&) const = default;
};

struct Name {
  InodeNumber parent{};
  std::string name;

  bool operator==(const Name&) const = default;
};

// All that is remembered of one file, directory or link, apart from its contents.
struct InodeRecord {
  InodeNumber number{};
  Attributes attributes;
  std::vector<Name> names;  // oldest first; none for the root
  std::string target;       // of a symlink; a file has its holes here, a directory its ACLs
  std::uint64_t use = 0;    // the value of the use counter at its last use; 0 if it has none
  Timestamp used_at = 0;
  bool unfinished = false;  // its contents cannot be trusted after a restart
  bool pinned = false;
  bool has_attachment = false;
  bool damaged = false;       // it is unfinished because stored bytes were lost, and not by a crash
  bool on_probation = false;  // under LIRS
  bool pin_needs_quota = false;

  // Of a directory.
  std::uint64_t folder_kind = 0;  // as the cache numbers them
  std::uint64_t added_at = 0;     // when a file last came to it, in milliseconds since 1970
  std::uint64_t writer = 0;       // the id of a process that was filling it then
  std::uint64_t quota = 0;        // from `resize`, in format 2; now it is a setting
  // How it has grown: in the latest go, modulo 2^64, in the first, and in those between.
  std::uint64_t go_names = 0;
  std::uint64_t go_bytes = 0;
  std::uint64_t first_bytes = 0;
  std::uint64_t later_goes = 0;
  std::uint64_t later_bytes = 0;

  bool operator==(const InodeRecord&) const = default;
};

inline constexpr std::size_t kLargestAttachment = 8192;

// What the cache wants back at the next mount. The store does not look inside.
using Settings = std::map<std::string, std::string>;

// A repair adds this setting when records are gone, so that files which belong together may have
// been parted. It stays until the cache saves settings without it.
inline constexpr const char* kRecordsLostSetting = "records_lost";

}  // namespace lrufs::store
