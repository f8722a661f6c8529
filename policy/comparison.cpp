#include "policy/comparison.h"

#include <algorithm>

namespace lrufs::policy {
namespace {

constexpr std::size_t kMostSimulated = 4096;  // in each cache, before the sample is halved
constexpr std::uint64_t kFewestRequests = 100;

}  // namespace

void Comparison::set_limits(std::uint64_t max_size, std::uint64_t max_entries) {
  if (max_size == max_size_ && max_entries == max_entries_) return;
  *this = Comparison(in_force_);
  for (const double factor : kCurveFactors) {
    if (in_force_ == Policy::kLirs && factor != 1) other_sizes_.push_back({factor});
  }
  max_size_ = max_size;
  max_entries_ = max_entries;
  scale_limits();
}

void Comparison::hit(PathHash path, std::uint64_t size) {
  ++hits_;
  simulate(path, size);
}

void Comparison::put(PathHash path, std::uint64_t size) {
  ++puts_;
  simulate(path, size);
}

void Comparison::moved(PathHash from, PathHash to, std::uint64_t size) {
  removed(from);
  simulate(to, size);
}

void Comparison::removed(PathHash path) {
  if (!covers(path)) return;
  lru_.remove(path);
  lirs_.remove(path);
  for (OtherSize& other : other_sizes_) other.cache.remove(path);
}

std::optional<double> Comparison::hit_rate_of_other() const {
  return hit_rate_with(in_force_ == Policy::kLru ? gain_of_lirs_ : -gain_of_lirs_);
}

std::vector<CurvePoint> Comparison::curve_of_lirs() const {
  const std::optional<double> real = hit_rate_with(0);
  if (!real) return {};
  std::vector<CurvePoint> curve{{1, *real}};
  for (const OtherSize& other : other_sizes_) {
    curve.push_back({other.factor, hit_rate_with(other.gain).value_or(*real)});
  }
  std::ranges::sort(curve, {}, &CurvePoint::factor);
  return curve;
}

std::optional<double> Comparison::hit_rate_with(std::int64_t gain) const {
  if (sampled_requests_ < kFewestRequests || hits_ + puts_ == 0) return std::nullopt;
  const double hits = static_cast<double>(hits_) + static_cast<double>(gain);
  return std::clamp(hits / static_cast<double>(hits_ + puts_), 0.0, 1.0);
}

bool Comparison::covers(PathHash path) const {
  return static_cast<std::uint64_t>(path) <= kUnlimited >> halvings_ &&
         (max_size_ != kUnlimited || max_entries_ != kUnlimited);
}

void Comparison::simulate(PathHash path, std::uint64_t size) {
  if (!covers(path)) return;
  ++sampled_requests_;
  const std::int64_t weight = std::int64_t{1} << halvings_;
  const auto hits_of = [&](Simulation& cache) { return cache.request(path, size) ? weight : 0; };
  const std::int64_t of_lirs = hits_of(lirs_);
  gain_of_lirs_ += of_lirs - hits_of(lru_);
  std::size_t most = std::max(lru_.entries(), lirs_.entries());
  for (OtherSize& other : other_sizes_) {
    other.gain += hits_of(other.cache) - of_lirs;
    most = std::max(most, other.cache.entries() / 4);
  }
  if (most <= kMostSimulated) return;
  const PathHash highest{kUnlimited >> ++halvings_};
  lru_.remove_above(highest);
  lirs_.remove_above(highest);
  for (OtherSize& other : other_sizes_) other.cache.remove_above(highest);
  scale_limits();
}

void Comparison::scale_limits() {
  const Limits limits{.max_size = max_size_ >> halvings_, .max_entries = max_entries_ >> halvings_};
  lru_.set_limits(limits);
  lirs_.set_limits(limits);
  for (OtherSize& other : other_sizes_) {
    const auto scaled = [&](std::uint64_t limit) {
      const double value = static_cast<double>(limit) * other.factor;
      return value < 0x1p63 ? static_cast<std::uint64_t>(value) : kUnlimited;
    };
    other.cache.set_limits(
        {.max_size = scaled(limits.max_size), .max_entries = scaled(limits.max_entries)});
  }
}

}  // namespace lrufs::policy
