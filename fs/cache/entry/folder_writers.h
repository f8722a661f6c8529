#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <deque>
#include <utility>

#include "fs/cache/entry/entries.h"
#include "fs/cache/tree/tree.h"
#include "fs/util/processes.h"

namespace lrufs::cache {

// After this long, a file that another process adds to a folder is a later addition.
inline constexpr std::uint64_t kOneGoMs = 10'000;

// Knows which running processes have put files in which folders.
class FolderWriters {
 public:
  // A process id. All processes that cannot be watched and write in the same half second share a
  // negative one, and are taken to exit kOneGoMs later.
  using Writer = pid_t;

  FolderWriters(const Tree& tree, Entries& entries, Processes& processes)
      : tree_(tree), entries_(entries), processes_(processes) {}

  Writer writer_for(pid_t process);
  [[nodiscard]] bool is_running(Writer writer) const { return running_.contains(writer); }
  [[nodiscard]] bool is_idle() const { return running_.empty() && exited_.empty(); }

  // The writer must be running.
  [[nodiscard]] bool writes_in(Writer writer, const Directory& folder) const;
  void add(Writer writer, Directory& folder);
  // The folder has been removed.
  void forget(Directory& folder);

  // Finds out who has exited.
  void poll();
  // Takes one of those off one of its folders. False if that is all done.
  bool step();

 private:
  using Folders = absl::btree_set<InodeNumber>;

  void note_exit(Writer writer);
  [[nodiscard]] Writer any_writer_of(const Directory& folder) const;

  const Tree& tree_;
  Entries& entries_;
  Processes& processes_;
  absl::flat_hash_map<Writer, Folders> running_;
  std::deque<std::pair<Writer, Timestamp>> unwatched_;  // with the time that each began
  std::deque<std::pair<Writer, Folders>> exited_;
  Writer last_unwatched_ = 0;
};

}  // namespace lrufs::cache
