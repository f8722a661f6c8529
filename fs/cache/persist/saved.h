#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "fs/cache/api/calls.h"
#include "fs/cache/api/stats.h"
#include "fs/cache/tree/open_file.h"
#include "fs/util/records.h"
#include "policy/size_curve.h"

// The records of a cache's state, with the tags 1 to 31. Later releases must go on reading them.
namespace lrufs::cache::saved {

inline auto fields_of(Counters& counters) {
  return std::tie(counters.hits, counters.puts, counters.evictions, counters.rejections);
}

inline auto bytes_of(Counters& counters) {
  return std::tie(counters.hit_bytes, counters.put_bytes, counters.evicted_bytes);
}

// In snapshots and in journals.

struct Totals {
  static constexpr int kTag = 1;
  Timestamp mounted_at = 0;
  std::uint64_t last_file = 0;  // of the handles' ids
  std::uint64_t last_listing = 0;
  std::uint64_t last_cookie = 0;
  Counters all;
  Counters in_root;
  bool has_evicted = false;
  Cause binding_limit = Cause::kSize;
  std::int64_t last_victim_idle = 0;
  std::uint64_t inodes = 0;  // only a hint
  auto fields() {
    return std::tuple_cat(std::tie(mounted_at, last_file, last_listing, last_cookie),
                          fields_of(all), fields_of(in_root),
                          std::tie(has_evicted, binding_limit, last_victim_idle, inodes),
                          bytes_of(all), bytes_of(in_root));
  }
};

struct Account {
  static constexpr int kTag = 2;
  InodeNumber folder{};
  Counters counters;
  auto fields() {
    return std::tuple_cat(std::tie(folder), fields_of(counters), bytes_of(counters));
  }
};

// What was counted in the folders of this name that were evicted from the top level.
struct FormerFolder {
  static constexpr int kTag = 25;
  std::string_view name;
  Counters counters;
  auto fields() { return std::tuple_cat(std::tie(name), fields_of(counters), bytes_of(counters)); }
};

struct File {
  static constexpr int kTag = 3;
  HandleId id{};
  InodeNumber node{};
  std::uint64_t request = 0;  // that opened it, if the answer may not have gone out
  HandleState state;
  InodeNumber quota_folder{};  // the innermost that it counts toward

  auto fields() {
    return std::tuple_cat(std::tie(id, node, request), state.fields(), std::tie(quota_folder));
  }
};

struct Listing {
  static constexpr int kTag = 4;
  HandleId id{};
  InodeNumber node{};
  std::uint64_t request = 0;
  std::uint64_t last_cookie = 0;
  auto fields() { return std::tie(id, node, request, last_cookie); }
};

// Of a name in a directory that is being listed.
struct Cookie {
  static constexpr int kTag = 5;
  InodeNumber parent{};
  std::string_view name;
  std::uint64_t cookie = 0;
  auto fields() { return std::tie(parent, name, cookie); }
};

struct Renewal {
  static constexpr int kTag = 6;
  InodeNumber node{};
  std::uint16_t count = 0;
  auto fields() { return std::tie(node, count); }
};

// A process has opened or made a file in a directory or a stem.
struct Visit {
  static constexpr int kTag = 7;
  InodeNumber item{};
  std::string path;  // only of a directory that it is still at work in
  pid_t process = 0;
  bool fills = false;

  auto fields() { return std::tie(item, path, process, fills); }
};

struct Ban {
  static constexpr int kTag = 8;
  std::string_view path;
  pid_t process = 0;
  Timestamp when = 0;
  auto fields() { return std::tie(path, process, when); }
};

// The thread's next open is a second try, or no longer is.
struct Retry {
  static constexpr int kTag = 27;
  pid_t thread = 0;
  bool is_due = true;
  auto fields() { return std::tie(thread, is_due); }
};

// For Marks::add_if_made_again.
struct LostFolder {
  static constexpr int kTag = 26;
  policy::PathHash path{};
  Timestamp when = 0;
  auto fields() { return std::tie(path, when); }
};

// A part of the filter in RemovedNames.
struct RemovedBits {
  static constexpr int kTag = 14;
  std::size_t offset = 0;
  std::string_view bytes;
  auto fields() { return std::tie(offset, bytes); }
};

// Only in snapshots.

// The store holds every change.
struct Complete {
  static constexpr int kTag = 9;
  std::vector<pid_t> retrying;  // from 0.2.0, which has no Retry
  auto fields() { return std::tie(retrying); }
};

struct Known {
  static constexpr int kTag = 10;
  InodeNumber node{};
  std::uint32_t lookups = 0;
  bool presumed = false;
  auto fields() { return std::tie(node, lookups, presumed); }
};

// A node that is open or has no name: what its record in the store does not say.
struct InFlux {
  static constexpr int kTag = 11;
  InodeNumber node{};
  FileState state = FileState::kComplete;
  bool evicted = false;
  bool has_contents = false;
  bool marked = false;
  bool edited = false;
  OpenFacts::Adds adds = OpenFacts::Adds::kNothing;
  std::uint64_t counted_bytes = 0;
  bool is_new = false;  // these two tell the unfinished states apart
  bool never_counted = false;
  bool may_get_name = false;
  int rejection = 0;
  bool caused_removal = false;
  bool is_orphan = false;
  InodeNumber quota_folder{};  // of an orphan
  auto fields() {
    return std::tie(node, state, evicted, has_contents, marked, edited, adds, counted_bytes, is_new,
                    never_counted, may_get_name, rejection, caused_removal, is_orphan,
                    quota_folder);
  }
};

struct Removed : Removal {
  static constexpr int kTag = 12;
  auto fields() { return std::tie(path, cause, when, size, is_directory, by); }
};

struct Remote {
  static constexpr int kTag = 13;
  RemoteStats stats;
  std::vector<std::string> uploads;  // the paths in the queue
  auto fields() {
    return std::tie(stats.hits, stats.uploads, stats.errors, stats.dropped, uploads);
  }
};

// These two are commands that were cut off, and will ask the next daemon again.

struct Fetch {
  static constexpr int kTag = 15;
  pid_t client = 0;
  std::string folder;
  std::vector<InodeNumber> started;  // its downloads, the newest upload first
  auto fields() { return std::tie(client, folder, started); }
};

struct Watcher {
  static constexpr int kTag = 22;
  pid_t client = 0;
  std::string path;
  std::uint64_t lost = 0;
  bool is_restricted = false;  // to what this user may learn
  uid_t user = 0;
  bool has_groups = false;
  std::vector<gid_t> groups;
  auto fields() { return std::tie(client, path, lost, is_restricted, user, has_groups, groups); }
};

// Only in journals.

struct FileClosed {
  static constexpr int kTag = 16;
  HandleId id{};
  auto fields() { return std::tie(id); }
};

struct ListingClosed : FileClosed {
  static constexpr int kTag = 17;
};

// A close() of the file has been answered. The kernel reports the last one only afterwards.
struct FileFlushed : FileClosed {
  static constexpr int kTag = 24;
};

// For RemovedNames.
struct RemovedName {
  static constexpr int kTag = 23;
  policy::PathHash path{};
  auto fields() { return std::tie(path); }
};

// The rest are changes that the store may not have. It has one if it has the commit with that
// number, and one without a number counts as lost.

inline constexpr std::uint64_t kNoCommit = ~std::uint64_t{0};

struct Touched {
  static constexpr int kTag = 18;
  InodeNumber node{};
  auto fields() { return std::tie(node); }
};

struct Edited {
  static constexpr int kTag = 19;
  InodeNumber node{};
  bool is_unfinished = false;
  std::uint64_t commit = kNoCommit;
  Timestamp unused = 0;

  auto fields() { return std::tie(node, unused, is_unfinished, commit); }
};

// The name now leads to this node, or with 0 to none.
struct Named {
  static constexpr int kTag = 20;
  InodeNumber parent{};
  std::string_view name;
  InodeNumber node{};
  bool may_be_folder = true;
  auto fields() { return std::tie(parent, name, node, may_be_folder); }
};

// A user has renamed it, or, with no new name, removed it.
struct Moved {
  static constexpr int kTag = 21;
  InodeNumber node{};
  Name from;
  Name to;
  std::uint64_t commit = kNoCommit;
  Timestamp unused = 0;

  auto fields() {
    return std::tie(node, unused, from.parent, from.name, to.parent, to.name, commit);
  }
};

}  // namespace lrufs::cache::saved
