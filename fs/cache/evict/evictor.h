#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "fs/cache/entry/regrouper.h"
#include "fs/cache/entry/sweep.h"
#include "fs/cache/evict/remover.h"
#include "fs/cache/evict/victims.h"

namespace lrufs::cache {

// Finds what calls for eviction, asks Victims what to do, and has that done, a step at a time.
//
// It ends. A step either carries out a Choice, or takes a mark off, or removes an empty directory,
// or brings the Remover, the Regrouper, the tiers or one sweep nearer to its own end. Only removing
// a name gives any of those new work, and nothing here makes a name.
class Evictor {
 public:
  struct Deps {
    Tree& tree;
    Entries& entries;
    Accounts& accounts;
    Spared& spared;
    ProcessTable& table;
    LruOrder& order;
    Dependencies& dependencies;
    FolderInference& inference;
    Regrouper& regrouper;
    Marks& marks;
    Remover& remover;
  };
  // How far the root and each quota may stay over their limits, by their inode numbers.
  using Excess = absl::flat_hash_map<InodeNumber, policy::Usage>;

  explicit Evictor(const Deps& deps)
      : deps_(deps),
        victims_({deps.tree.root().directory(), deps.accounts, deps.spared, deps.table,
                  deps.order.tiers(), deps.dependencies}) {}

  // False if `step` would have nothing to do for an operation.
  [[nodiscard]] bool may_be_due() const;
  [[nodiscard]] bool exceeds(const Excess& tolerated) const { return !overruns(tolerated).empty(); }
  [[nodiscard]] Excess excess() const;

  // Something may have been closed or used, so open entries get another turn.
  void begin_round() { round_ = deps_.order.last_use(); }
  // Each does one step, and gives false if it had none to do.
  bool step(const Demand& demand);
  bool step_for_limits(const Demand& demand, const Excess& tolerated);

  // These give `step` more to do. Entries past a smaller entry limit go first: in their order, they
  // would push out all that are older.
  void set_limits(const policy::Limits& limits);
  void check_ages() { checks_age_ = deps_.entries.limits().max_age_ms != policy::kUnlimited; }
  // Evicts about this many bytes for a disk that runs short, and gives `done` how many.
  void free_disk(std::uint64_t bytes, Demand demand, std::function<void(std::uint64_t)> done);

  // The entry must be one that may be removed.
  void evict(Item& entry, const Remover::Reason& reason);
  // Removes a file that cannot be served whole, and marks the rest of its entry.
  void lose(Node& node, Cause cause);

 private:
  struct Overrun {
    Directory* folder = nullptr;
    policy::Limit limit = policy::Limit::kSize;
  };
  struct DiskShortage {
    std::uint64_t wanted = 0;
    std::uint64_t freed = 0;
    Demand demand;
    std::function<void(std::uint64_t)> done;
  };
  // Which empty directories may go.
  enum class Pruning { kEmptied, kAny, kEvenSetUp };

  [[nodiscard]] absl::InlinedVector<Overrun, 2> overruns(const Excess& tolerated) const;
  [[nodiscard]] bool has_many_emptied() const;

  bool evict_marked();
  bool evict_oversized();
  bool evict_for_root(policy::Limit limit, const Demand& demand);
  bool evict_for_disk();
  bool evict_for_age();
  bool evict_in(Directory& folder, Cause cause, const Demand& demand);
  void carry_out(const Choice& choice, Directory& folder, Cause cause, const Demand& demand);
  bool prune(const Directory& folder, Pruning which);

  Deps deps_;
  Victims victims_;
  std::uint64_t round_ = 0;
  std::optional<Sweep> oversized_;
  std::optional<DiskShortage> shortage_;
  bool checks_age_ = false;
};

}  // namespace lrufs::cache
