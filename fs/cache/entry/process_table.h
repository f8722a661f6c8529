#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include <deque>
#include <functional>
#include <span>

#include "fs/cache/entry/spared.h"
#include "fs/util/processes.h"

namespace lrufs::cache {

// Knows where each running process has been: which groups, stems and folders it has opened a file
// in, and which it is adding to. All that it knows of a process ends with that.
//
// Processes that cannot be seen share negative ids, each of which stands for those of half an hour,
// and is taken to exit half an hour later.
class ProcessTable {
 public:
  struct Visit {
    pid_t process = 0;
    bool fills = false;         // it has added to the folder in a go that has not ended
    bool was_spared = false;    // in that go, eviction has passed over the folder
    std::uint32_t ordinal = 0;  // how many entries it had begun, when it last made something here
    Timestamp made_at = 0;      // that time, or 0
  };

  ProcessTable(Processes& processes, Entries& entries, Spared& spared)
      : processes_(processes), entries_(entries), spared_(spared) {}

  // What processes do. `process` is 0 if it cannot be seen.
  void opened(Node& file, pid_t thread);
  // It has made the node, or has given it a name in this folder.
  void made(Node& node, Directory& folder, pid_t process, pid_t thread);
  // False if that is no news.
  bool fills(Directory& folder, pid_t process);
  // Nobody is adding to the folder any more.
  void end_go(Directory& folder);
  // Takes it out of the line for the processes that hold or fill it.
  void spare(Item& item);
  // So nobody is at work in it either.
  void renamed(const Directory& folder);
  // The directory is about to be evicted. Whoever is still at work in it has not noticed, and by
  // making it again would publish the second half of a value as the whole.
  void evicting(Directory& folder);
  // The item is about to go.
  void forget(Item& item);

  // Finds out who has exited.
  void poll(pid_t caller = 0);
  // Forgets one visit of those. False if that is all done.
  bool step();
  [[nodiscard]] bool is_idle() const { return running_.empty() && exited_.empty(); }

  [[nodiscard]] bool is_running(pid_t process) const { return running_.contains(process); }
  [[nodiscard]] std::span<const Visit> visits_to(const Item& item) const;
  // Nothing says when a process is done with an entry: it may yet rename or read a file that it has
  // closed, or add another to a group or a stem.
  [[nodiscard]] bool may_be_unfinished(const Item& entry) const;
  [[nodiscard]] bool has_written(pid_t thread) const;
  [[nodiscard]] bool is_banned(pid_t process, Place place) const;
  // By its supplementary groups. True if those cannot be seen.
  bool is_in_group(pid_t process, gid_t group);
  // Only LIRS asks about single files.
  void note_single_files() { notes_single_files_ = true; }

  // For what another daemon knew. Each does nothing if the process has exited since.
  void restore(Item& item, const Visit& saved);
  void ban(pid_t process, const std::string& path, Timestamp when);
  void each_visit(absl::FunctionRef<void(Item&, const Visit&)> take) const;
  void each_ban(absl::FunctionRef<void(pid_t, std::string_view, Timestamp)> take) const;
  // If set, it hears of each new visit, and when a visitor first makes something.
  std::function<void(Item&, const Visit&)> listener;

 private:
  struct Process {
    absl::btree_set<InodeNumber> visited;
    absl::flat_hash_map<std::string, Timestamp> bans;  // by path
    std::optional<std::vector<gid_t>> groups;          // once they were needed
    std::uint32_t entries_begun = 0;
    bool has_threads = false;
  };
  struct Visited {
    Item* item = nullptr;
    absl::InlinedVector<Visit, 1> visits;
  };
  struct LastWrite {
    pid_t thread = 0;
    pid_t process = 0;
    InodeNumber file{};  // 0 if it has written only in entries of several
  };

  // Gives the id under which it is known.
  pid_t enroll(pid_t process);
  bool enroll_if_running(pid_t process);
  void hold_around(Item& item, absl::FunctionRef<pid_t()> process);
  Visit& visit(Item& item, pid_t id);
  void leave(InodeNumber number, pid_t id);
  void note_exit(pid_t id);
  void note_write(const Item& entry, pid_t id, pid_t thread);
  void review_filler(Item& item);
  // Whether it has begun few other entries since, or has threads that may each fill their own.
  [[nodiscard]] bool is_at_work(const Visit& visit) const;

  Processes& processes_;
  Entries& entries_;
  Spared& spared_;
  absl::node_hash_map<pid_t, Process> running_;
  std::deque<std::pair<pid_t, absl::btree_set<InodeNumber>>> exited_;
  std::deque<std::pair<pid_t, Timestamp>> unseen_;  // with the time that each began
  absl::flat_hash_map<InodeNumber, Visited> visited_;
  std::size_t visit_count_ = 0;
  std::vector<LastWrite> last_writes_;  // the latest last
  bool notes_single_files_ = false;
};

}  // namespace lrufs::cache
