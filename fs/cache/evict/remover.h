#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "fs/cache/api/kernel_cache.h"
#include "fs/cache/entry/grouper.h"
#include "fs/cache/evict/group_writers.h"
#include "fs/cache/evict/marks.h"
#include "fs/cache/stats/counters.h"
#include "fs/cache/stats/removal_history.h"
#include "fs/cache/tree/tree_walk.h"
#include "fs/util/slice.h"

namespace lrufs::cache {

// Takes away what lrufs, not a user, has chosen to remove, and tells the kernel.
//
// An entry of many names is out of the sums at once, and none of its files can be opened from then
// on. The names are removed in slices.
class Remover {
 public:
  struct Deps {
    EventLoop& loop;
    KernelCache& kernel;
    Tree& tree;
    DirtyNodes& dirty;
    Entries& entries;
    Stems& stems;
    Grouper& grouper;
    Dependencies& dependencies;
    FolderInference& inference;
    EventCounters& counters;
    RemovalHistory& history;
    GroupWriters& group_writers;
    Marks& marks;
  };

  struct Reason {
    Cause cause = Cause::kSize;
    std::string by;  // the path whose write needed the room, if any
  };

  // What becomes of the folder around each name of a file, other than its first.
  enum class Around {
    kStays,
    kSplit,   // it is a collection from now on
    kMarked,  // if it is in a group or a whole folder, that is evicted too
  };

  explicit Remover(const Deps& deps) : deps_(deps), task_(deps.loop, [this] { return step(); }) {}

  // False if the entry may not be removed.
  bool evict(Item& entry, const Reason& reason);
  // Removes one file that has no whole value, open or not, and leaves the rest of its entry.
  void remove_file(Node& node, Cause cause, Around around = Around::kStays);
  // False if the directory may not be removed.
  bool remove_empty(Node& directory);
  // Call before a file is used. If its home is in an evicted entry, it goes now, or moves.
  void settle_fate(Node& node);
  // Call before a name is used. If an evicted file still has it, it is freed now.
  void settle_name(Place place);

  [[nodiscard]] bool is_busy() const { return !jobs_.empty(); }
  // Whether what is left to do can still be seen, or can change the sums.
  [[nodiscard]] bool is_urgent() const { return is_busy() && jobs_.front().is_urgent; }
  // False if all is done.
  bool step();

  // Grows with each name that is removed.
  [[nodiscard]] std::uint64_t removals() const { return removals_; }
  // Grows with each evicted file that lives on under another name.
  [[nodiscard]] std::uint64_t survivors() const { return survivors_; }
  // Grows with each urgent job that is left to later slices.
  [[nodiscard]] std::uint64_t urgent_jobs() const { return urgent_jobs_; }

 private:
  // Finds a name again, unless that has gone in the meantime.
  struct NameId {
    InodeNumber parent{};
    std::uint64_t cookie = 0;
  };

  // One of these: a stem's files, a directory's names, a file's other names, or the symlinks that
  // are tethered to a path.
  struct Job {
    Reason reason;
    bool is_urgent = true;
    std::optional<InodeNumber> stem;
    TreeWalk<> names;
    bool spares_kept = false;
    NodeRef file;
    std::vector<NameId> other_names;
    std::size_t names_passed = 0;
    Around around = Around::kStays;
    std::optional<std::string> tethered_to;
  };

  void evict_directory(Node& directory, const Reason& reason);
  void evict_file(Node& node, const Reason& reason);
  // Removes those before `new_home`, or all if that is null.
  void remove_names(Node& node, Link* new_home, const Reason& reason, Around around);
  bool remove_next_name(Job& job);
  void remove_other_name(const Job& job, Link& link);
  void start(Job job);
  // Gives whether the job has more to do.
  bool advance(Job& job);
  void visit(Job& job, Link& link);
  void leave(const Job& job, Node& directory);

  void tell_watchers(Item& item, const Reason& reason);
  void record(const Link& link, const Reason& reason, std::uint64_t size);
  void unlink(Link& link);
  void invalidate(const Link& link);
  void note_if_emptied(Node& directory);

  Deps deps_;
  std::list<Job> jobs_;  // the urgent ones first
  SlicedTask task_;
  std::uint64_t removals_ = 0;
  std::uint64_t survivors_ = 0;
  std::uint64_t urgent_jobs_ = 0;
};

}  // namespace lrufs::cache
