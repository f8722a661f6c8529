#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <list>
#include <optional>

#include "fs/cache/entry/regrouper.h"
#include "fs/cache/entry/sweep.h"
#include "fs/cache/evict/remover.h"

namespace lrufs::cache {

// Decides when entries must be evicted, and which.
//
// An operation evicts for its own growth, for one slice at most. What is left over, and what no
// operation has caused, is a backlog that goes on in slices of its own.
class Evictor {
 public:
  struct Deps {
    EventLoop& loop;
    KernelCache& kernel;
    Tree& tree;
    Entries& entries;
    LruOrder& order;
    Accounts& accounts;
    FolderInference& inference;
    Regrouper& regrouper;
    Marks& marks;
    Remover& remover;
    const GroupWriters& group_writers;
  };

  struct Totals {
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
  };

  // Whose evictions a caller waits for.
  enum class Wait {
    kOwn,     // those of the operation that has just ended
    kLimits,  // all that the limits call for
    kAll,     // the whole backlog
  };

  explicit Evictor(const Deps& deps);

  // The last step of every operation. `writer` is the node that has grown, if any. False if it
  // has left evictions of its own to the backlog.
  bool enforce_limits(Node* writer);
  // False if `enforce_limits` would have nothing to do.
  bool may_be_due();
  // Leaves whatever is due to the backlog.
  void enforce_limits_soon();
  void after(Wait wait, std::function<void()> done);
  // Works the backlog off now, and calls `between` after each step.
  void finish(const std::function<void()>& between);
  [[nodiscard]] bool has_backlog() const { return has_backlog_; }
  // What backlogs have evicted since the mount.
  [[nodiscard]] const Totals& evicted_in_backlog() const { return evicted_in_backlog_; }

  // Entries past a smaller entry limit go first: in their order, they would push out all that are
  // older.
  void set_limits(const policy::Limits& limits);
  // Evicts about this many bytes for a disk that runs short, and gives `done` how many.
  void free_disk(std::uint64_t bytes, std::function<void(std::uint64_t)> done);

  // Removes a file that cannot be served whole, and marks the rest of its entry.
  void lose(Node& node, Cause cause);

 private:
  // How far the root and each quota may stay over their limits, by their inode numbers.
  using Excess = absl::flat_hash_map<InodeNumber, policy::Usage>;

  struct Overrun {
    Directory* folder = nullptr;
    policy::Limit limit = policy::Limit::kSize;
  };

  struct Waiter {
    std::optional<Excess> tolerated;  // none waits for the whole backlog
    std::function<void()> done;
  };

  struct DiskShortage {
    std::uint64_t wanted = 0;
    std::uint64_t freed = 0;
    std::function<void(std::uint64_t)> done;
  };

  std::optional<Overrun> find_overrun(const Excess& tolerated);
  bool is_crowded_by_directories();
  void note_backlog();
  void run_backlog();
  void wake_waiters();

  // Each does one step, and gives false if it had none to do.
  bool step();
  bool evict_marked();
  bool evict_oversized();
  bool evict_for_limits(const Excess& tolerated);
  bool evict_for_disk();
  bool evict_for_age();
  bool evict_first(Directory& folder, Cause cause);
  bool remove_empty_directory(Directory::Emptiness which);
  bool catch_up();

  Deps deps_;
  NodeRef writer_;  // whose growth is being evicted for
  bool has_polled_ = false;
  std::size_t empty_directories_passed_ = 0;

  bool has_backlog_ = false;
  Excess excess_;  // as the backlog last left it
  std::optional<Excess> own_unmet_;
  std::list<Waiter> waiters_;
  Totals evicted_in_backlog_;
  std::optional<Sweep> oversized_;
  std::optional<DiskShortage> shortage_;
  bool checks_age_ = false;
  EventLoop::Timer backlog_timer_;
  EventLoop::Timer age_timer_;
  EventLoop::Timer marks_timer_;
};

}  // namespace lrufs::cache
