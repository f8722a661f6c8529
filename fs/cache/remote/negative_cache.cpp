#include "fs/cache/remote/negative_cache.h"

#include <algorithm>
#include <array>

#include "fs/cache/tree/directory.h"

namespace lrufs::cache {
namespace {

// 8 MiB. After a million removals it errs for one name in 90,000.
constexpr std::size_t kRemovedBits = std::size_t{1} << 26U;

constexpr std::chrono::seconds kFailuresLast{5};
constexpr std::size_t kMostFailures = 4096;

std::array<std::size_t, 4> removed_bits_of(policy::PathHash path) {
  std::array<std::size_t, 4> bits{};
  for (std::size_t i = 0; i < bits.size(); ++i) {
    bits.at(i) = static_cast<std::size_t>(hash_of(path, std::to_string(i))) % kRemovedBits;
  }
  return bits;
}

}  // namespace

void RemovedNames::add(policy::PathHash path) {
  bits_.resize(kRemovedBits);
  for (const std::size_t bit : removed_bits_of(path)) bits_[bit] = true;
}

bool RemovedNames::has(policy::PathHash path) const {
  return !bits_.empty() &&
         std::ranges::all_of(removed_bits_of(path), [&](std::size_t bit) { return bits_[bit]; });
}

std::vector<std::uint32_t> RemovedNames::bits() const {
  std::vector<std::uint32_t> set;
  for (std::uint32_t bit = 0; bit < bits_.size(); ++bit) {
    if (bits_[bit]) set.push_back(bit);
  }
  return set;
}

void RemovedNames::set_bit(std::uint32_t bit) {
  bits_.resize(kRemovedBits);
  bits_[bit % kRemovedBits] = true;
}

void FailedDownloads::add(const std::string& path, std::size_t version, int code) {
  if (code == EBADMSG) {
    if (damaged_versions_.size() >= kMostFailures) damaged_versions_.clear();
    damaged_versions_[path] = version;
  } else if (code != ESTALE) {  // an object that was replaced is worth the second look
    if (failed_at_.size() >= kMostFailures) failed_at_.clear();
    failed_at_[path] = EventLoop::Clock::now();
  }
}

bool FailedDownloads::is_recent(const std::string& path) const {
  const auto failure = failed_at_.find(path);
  return failure != failed_at_.end() && EventLoop::Clock::now() - failure->second < kFailuresLast;
}

bool FailedDownloads::is_damaged(const std::string& path, std::size_t version) const {
  const auto damaged = damaged_versions_.find(path);
  return damaged != damaged_versions_.end() && damaged->second == version;
}

}  // namespace lrufs::cache
