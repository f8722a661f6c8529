#include "policy/comparison.h"

#include <algorithm>

namespace lrufs::policy {
namespace {

constexpr std::size_t kMostSimulated = 4096;  // in each cache, before the sample is halved
constexpr std::uint64_t kFewestRequests = 100;

}  // namespace

void Comparison::set_limits(std::uint64_t max_size, std::uint64_t max_entries) {
  if (max_size == max_size_ && max_entries == max_entries_) return;
  *this = {};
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
}

std::optional<double> Comparison::hit_rate_of_other(Policy in_force) const {
  if (sampled_requests_ < kFewestRequests || hits_ + puts_ == 0) return std::nullopt;
  const auto gain = static_cast<double>(in_force == Policy::kLru ? gain_of_lirs_ : -gain_of_lirs_);
  return std::clamp((static_cast<double>(hits_) + gain) / static_cast<double>(hits_ + puts_), 0.0,
                    1.0);
}

bool Comparison::covers(PathHash path) const {
  return static_cast<std::uint64_t>(path) <= kUnlimited >> halvings_ &&
         (max_size_ != kUnlimited || max_entries_ != kUnlimited);
}

void Comparison::simulate(PathHash path, std::uint64_t size) {
  if (!covers(path)) return;
  ++sampled_requests_;
  const std::int64_t weight = std::int64_t{1} << halvings_;
  if (lirs_.request(path, size)) gain_of_lirs_ += weight;
  if (lru_.request(path, size)) gain_of_lirs_ -= weight;
  if (std::max(lru_.entries(), lirs_.entries()) <= kMostSimulated) return;
  const PathHash highest{kUnlimited >> ++halvings_};
  lru_.remove_above(highest);
  lirs_.remove_above(highest);
  scale_limits();
}

void Comparison::scale_limits() {
  const Limits limits{.max_size = max_size_ >> halvings_, .max_entries = max_entries_ >> halvings_};
  lru_.set_limits(limits);
  lirs_.set_limits(limits);
}

}  // namespace lrufs::policy
