#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <sys/types.h>

#include <string>
#include <string_view>

#include "fs/cache/node.h"

namespace lrufs::cache {

// Knows who is filling each group. Such a process has not noticed if the group left under it, and
// by making the directory again it would publish the second half of a value as the whole.
class Fillers {
 public:
  // The process made something in the group.
  void note(const Entry& group, pid_t process);
  // The directory was renamed into place or removed by its user, so nobody is filling it.
  void forget(const Node& directory) { by_group_.erase(directory.number); }
  void group_left(const Entry& group);

  [[nodiscard]] bool bans_anyone() const { return !bans_.empty(); }
  bool is_banned(pid_t process, const Node& parent, std::string_view name);

 private:
  struct Filler {
    pid_t process = 0;
    Timestamp when = 0;
  };
  using List = absl::InlinedVector<Filler, 1>;

  void expire();

  absl::flat_hash_map<InodeNumber, List> by_group_;
  absl::flat_hash_map<std::string, List> bans_;  // by path
  Timestamp expired_at_ = 0;
};

}  // namespace lrufs::cache
