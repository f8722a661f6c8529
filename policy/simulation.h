#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>

#include "policy/replacement.h"

namespace lrufs::policy {

// A cache of single files that holds only their sizes.
class Simulation {
 public:
  explicit Simulation(Policy policy);

  [[nodiscard]] std::size_t entries() const { return files_.size(); }
  // They hold from the next request on.
  void set_limits(const Limits& limits) { limits_ = limits; }

  // Gives whether it was a hit. A miss puts the file.
  bool request(PathHash path, std::uint64_t size);
  void remove(PathHash path);
  void remove_above(PathHash highest);

 private:
  struct File {
    std::uint64_t size = 0;
    std::uint64_t use = 0;
    Tier tier = Tier::kMain;
  };

  struct Queue {
    absl::btree_map<std::uint64_t, PathHash> paths;  // by use
    Usage usage;
  };

  Queue& queue_of(Tier tier) { return tier == Tier::kMain ? main_ : probation_; }
  [[nodiscard]] Occupancy occupancy() const { return {0, limits_, main_.usage, probation_.usage}; }
  void add(PathHash path, const File& file);
  void move_oldest(Tier from, Tier to);
  // Each does one step, and gives false if it had none to do.
  bool rebalance();
  bool evict();

  std::unique_ptr<Replacement> replacement_;
  Limits limits_;
  std::uint64_t last_use_ = 0;
  absl::flat_hash_map<PathHash, File> files_;
  Queue main_;
  Queue probation_;
};

}  // namespace lrufs::policy
