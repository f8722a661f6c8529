#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>

#include "fs/cache/tree/node.h"

namespace lrufs::cache {

// Knows who is filling each group. Such a process has not noticed if the group was evicted, and
// by making the directory again it would publish the second half of a value as the whole.
//
// Nothing says when a process is done with a group. It counts as filling for a minute after it last
// added to it, unless it works from its main thread alone and has gone on to several other groups.
class GroupWriters {
 public:
  // That thread of the process made something in the group.
  void note(const Node& group, pid_t process, pid_t thread);
  // The directory was renamed into place or removed by its user, so nobody is filling it.
  void forget(const Node& directory) { by_group_.erase(directory.number); }
  void evicted(const Node& group);

  // Whether evicting it now would ban a process that still runs.
  [[nodiscard]] bool is_being_filled(const Item& group) const;
  [[nodiscard]] bool bans_anyone() const { return !bans_.empty(); }
  bool is_banned(pid_t process, const Node& parent, std::string_view name);
  void ban(const std::string& path, pid_t process, Timestamp when);

  void each_writer(absl::FunctionRef<void(InodeNumber, pid_t)> visit) const;
  void each_ban(absl::FunctionRef<void(std::string_view, pid_t, Timestamp)> visit) const;
  // If set, it hears when a process begins to fill a group.
  std::function<void(const Node&, pid_t)> listener;

 private:
  struct Writer {
    pid_t process = 0;
    Timestamp when = 0;
    std::uint64_t groups_begun = 0;  // by that process, at that time
  };
  using List = absl::InlinedVector<Writer, 1>;

  struct Process {
    Timestamp when = 0;
    std::uint64_t groups_begun = 0;
    bool has_threads = false;
  };

  [[nodiscard]] bool is_still_filling(const Writer& writer) const;
  void expire();

  absl::flat_hash_map<InodeNumber, List> by_group_;
  absl::flat_hash_map<pid_t, Process> processes_;
  absl::flat_hash_map<std::string, List> bans_;  // by path
  Timestamp expired_at_ = 0;
};

}  // namespace lrufs::cache
