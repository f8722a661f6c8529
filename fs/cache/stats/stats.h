#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/limits.h"
#include "policy/size_curve.h"
#include "store/records.h"

// What the cache tells about itself. Paths are raw bytes, relative to the mount's root.
namespace lrufs::cache {

using store::Timestamp;

// Since the mount.
struct Counters {
  std::uint64_t hits = 0;
  std::uint64_t puts = 0;
  std::uint64_t evictions = 0;
  std::uint64_t rejections = 0;
};

struct FolderStats {
  std::string name;  // "." for the files directly in the root
  std::uint64_t size = 0;
  std::uint64_t entries = 0;
  Counters counters;
  std::optional<Timestamp> next_victim_used_at;  // none if it is far down the line, or has none
};

// Why an entry left. Those up to kDisk are limits, and those from kTooLarge on reject a write.
enum class Cause {
  kSize,
  kEntries,
  kInodes,
  kAge,
  kDisk,
  kCleared,
  kDamaged,
  kLost,
  kTooLarge,
  kNoRoom,
  kDiskFull,
  kStoreFailed,
};

inline bool is_rejection(Cause cause) {
  return cause >= Cause::kTooLarge;
}

struct RemoteStats {
  std::string url;
  std::uint64_t hits = 0;
  std::uint64_t uploads = 0;
  std::uint64_t errors = 0;
  std::uint64_t dropped = 0;  // uploads that found the queue full
  std::uint64_t queued = 0;
  std::string warning;  // empty while all is well
};

struct Stats {
  int pid = 0;
  std::string mount_point;
  std::optional<std::string> store;  // none in memory
  Timestamp now = 0;
  Timestamp mounted_at = 0;

  policy::Limits limits;
  std::uint64_t size = 0;
  std::uint64_t entries = 0;
  std::uint64_t inodes = 0;
  std::uint64_t held_size = 0;  // open or kept
  std::uint64_t disk_size = 0;
  Counters counters;

  std::optional<Timestamp> next_victim_used_at;
  std::optional<Cause> binding_limit;            // the one that evicted last
  std::optional<std::int64_t> last_victim_idle;  // in nanoseconds: how long an unused entry lasts

  std::vector<FolderStats> folders;  // the 64 largest, largest first
  std::uint64_t folder_count = 0;
  std::vector<policy::CurvePoint> size_curve;  // empty with too little data
  std::optional<RemoteStats> remote;
};

enum class EntryKind : std::uint8_t { kFile, kSymlink, kGroup, kStem };

struct EntryInfo {
  std::string path;  // of the file, the group's directory, or one file of the stem
  EntryKind kind = EntryKind::kFile;
  std::uint64_t size = 0;
  std::uint64_t inodes = 0;
  Timestamp last_used = 0;
  bool open = false;
  bool kept = false;  // by a rule or a pin
};

struct Departure {
  std::string path;  // of what left: the path asked about, or its group
  Cause cause = Cause::kSize;
  Timestamp when = 0;
  std::uint64_t size = 0;
};

struct Explanation {
  bool exists = false;
  std::optional<EntryInfo> entry;  // none for a directory or special file outside groups
  std::vector<std::string> rules;  // that apply to the path, present or not
  bool pinned = false;
  std::optional<std::uint64_t> entries_ahead;  // 0 for the next victim; none if kept
  std::uint64_t bytes_ahead = 0;
  std::uint64_t entries_in_line = 0;
  std::optional<Departure> departure;  // of an absent path that left lately
};

}  // namespace lrufs::cache
