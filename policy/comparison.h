#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "policy/simulation.h"
#include "policy/size_curve.h"

namespace lrufs::policy {

// Estimates the hit rate that the same work would have had under the other policy, and under LIRS
// at other sizes. Its memory is bounded.
//
// Both policies are simulated on a sample of the paths, and their difference is added to the real
// hit rate. So what the simulation leaves out, such as quotas and earlier mounts, cancels out.
class Comparison {
 public:
  // Only under LIRS are the other sizes simulated, since a SizeCurve does better for LRU.
  explicit Comparison(Policy in_force) : in_force_(in_force) {}

  // Either may be kUnlimited. What was counted under other limits is dropped.
  void set_limits(std::uint64_t max_size, std::uint64_t max_entries);

  // As those of a SizeCurve.
  void hit(PathHash path, std::uint64_t size);
  void put(PathHash path, std::uint64_t size);
  void moved(PathHash from, PathHash to, std::uint64_t size);
  void removed(PathHash path);

  // None with too little data.
  [[nodiscard]] std::optional<double> hit_rate_of_other() const;
  // As SizeCurve::estimate.
  [[nodiscard]] std::vector<CurvePoint> curve_of_lirs() const;

 private:
  struct OtherSize {
    double factor = 1;
    std::int64_t gain = 0;  // over `lirs_`
    Simulation cache{Policy::kLirs};
  };

  [[nodiscard]] std::optional<double> hit_rate_with(std::int64_t gain) const;
  [[nodiscard]] bool covers(PathHash path) const;
  void simulate(PathHash path, std::uint64_t size);
  void scale_limits();

  Policy in_force_;
  std::uint64_t max_size_ = kUnlimited;
  std::uint64_t max_entries_ = kUnlimited;
  std::uint64_t hits_ = 0;
  std::uint64_t puts_ = 0;

  unsigned halvings_ = 0;  // of the sample
  std::uint64_t sampled_requests_ = 0;
  std::int64_t gain_of_lirs_ = 0;  // in hits, scaled up to all paths
  Simulation lru_{Policy::kLru};
  Simulation lirs_{Policy::kLirs};
  std::vector<OtherSize> other_sizes_;
};

}  // namespace lrufs::policy
