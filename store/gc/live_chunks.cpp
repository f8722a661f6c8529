#include "store/gc/live_chunks.h"

#include <algorithm>
#include <bit>

namespace lrufs::store {
namespace {

// What a table takes beyond its chunks.
constexpr std::uint64_t kTableOverhead = 2 * kKiB;

// What a chunk takes in a table: itself, its key, and its share of the index and checksums.
std::uint64_t footprint(Extent extent) {
  return extent.size + 16 + std::min<std::uint64_t>(extent.size / 128, 64);
}

std::uint64_t bit_of(Sequence sequence) {
  return std::uint64_t{1} << (sequence % LiveChunks::kGroupSize);
}

}  // namespace

void LiveChunks::add(std::span<const Extent> extents) {
  const std::lock_guard lock(mutex_);
  std::uint64_t bytes = 0;
  for (const Extent extent : extents) {
    Group& group = groups_.try_emplace(groups_.end(), extent.sequence / kGroupSize)->second;
    group.members |= bit_of(extent.sequence);
    group.bytes += footprint(extent);
    bytes += footprint(extent);
  }
  live_ += bytes;
}

void LiveChunks::Removal::add(Extent extent) {
  const std::uint64_t number = extent.sequence / kGroupSize;
  if (groups_.empty() || groups_.back().first != number) groups_.emplace_back(number, Group{});
  groups_.back().second.members |= bit_of(extent.sequence);
  groups_.back().second.bytes += footprint(extent);
}

void LiveChunks::remove(const Removal& removal) {
  const std::lock_guard lock(mutex_);
  std::uint64_t bytes = 0;
  for (const auto& [number, removed] : removal.groups_) {
    const auto at = groups_.find(number);
    if (at == groups_.end()) continue;
    at->second.members &= ~removed.members;
    at->second.bytes -= removed.bytes;
    bytes += removed.bytes;
    if (at->second.members == 0) groups_.erase(at);
  }
  live_ -= bytes;
  garbage_ += bytes;
}

void LiveChunks::measure(std::span<Segment> segments) {
  const std::lock_guard lock(mutex_);
  std::uint64_t garbage = 0;
  for (Segment& segment : segments) {
    segment.live = 0;
    for (auto at = groups_.lower_bound(segment.range.first / kGroupSize);
         at != groups_.end() && at->first <= segment.range.last / kGroupSize; ++at) {
      segment.live += at->second.bytes;
    }
    if (segment.live > 0) segment.live += kTableOverhead;
    garbage += segment.garbage();
    flushed_below_ = std::max(flushed_below_.load(), segment.range.last + 1);
  }
  garbage_ = garbage;
}

std::vector<Sequence> LiveChunks::live_in(SequenceRange range) const {
  const std::lock_guard lock(mutex_);
  std::vector<Sequence> live;
  for (auto at = groups_.lower_bound(range.first / kGroupSize);
       at != groups_.end() && at->first <= range.last / kGroupSize; ++at) {
    for (std::uint64_t left = at->second.members; left != 0; left &= left - 1) {
      const Sequence sequence = at->first * kGroupSize + std::countr_zero(left);
      if (range.contains(sequence)) live.push_back(sequence);
    }
  }
  return live;
}

}  // namespace lrufs::store
