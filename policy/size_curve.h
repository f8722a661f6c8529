#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace lrufs::policy {

// A well-mixed hash of a file's path.
enum class PathHash : std::uint64_t {};

inline constexpr std::array kCurveFactors{0.25, 0.5, 1.0, 2.0, 4.0};

struct CurvePoint {
  double factor = 1;  // of the present limit
  double hit_rate = 0;
};

// Estimates the hit rate, hits / (hits + puts), that the same work would have had under other
// limits. Its memory is bounded.
class SizeCurve {
 public:
  SizeCurve();
  ~SizeCurve();

  // The limits that the factors scale; either may be kUnlimited.
  void set_limits(std::uint64_t max_size, std::uint64_t max_entries);

  void hit(PathHash path, std::uint64_t size);
  void put(PathHash path, std::uint64_t size);
  // A file that was put, and not yet hit, was renamed: the put was really one of `to`.
  void moved(PathHash from, PathHash to, std::uint64_t size);
  // A user removed or replaced the file, so a cache of any size has lost it. Not for evictions.
  void removed(PathHash path);

  // At a quarter, half, once, twice and four times the limit. Empty with too little data.
  [[nodiscard]] std::vector<CurvePoint> estimate() const;
  // The hits and puts since the limits last changed, which is all that an estimate is of.
  [[nodiscard]] std::uint64_t requests() const;

 private:
  struct Sample;
  std::unique_ptr<Sample> sample_;
};

}  // namespace lrufs::policy
