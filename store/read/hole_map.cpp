#include "store/read/hole_map.h"

#include <algorithm>
#include <iterator>

namespace lrufs::store {

void HoleMap::set(BlockRange blocks, Kind kind) {
  const std::uint64_t first = std::max(blocks.first, range_.first);
  const std::uint64_t end = std::min(blocks.end, range_.end);
  if (first >= end) return;
  const Kind following = std::prev(runs_.upper_bound(end))->second;
  runs_.erase(runs_.lower_bound(first), runs_.upper_bound(end));
  runs_.emplace(first, kind);
  if (end < range_.end) runs_.emplace(end, following);
}

Result<std::uint64_t> HoleMap::find(const ExtentIndex& stored, InodeNumber inode, Seek what) const {
  const Kind sought = what == Seek::kData ? Kind::kData : Kind::kHole;
  for (auto run = runs_.begin(); run != runs_.end(); ++run) {
    if (run->second == sought) return run->first;
    if (run->second != Kind::kAsStored) continue;
    const auto next = std::next(run);
    const BlockRange blocks{run->first, next != runs_.end() ? next->first : range_.end};
    auto found = stored.find(inode, blocks, what);
    if (found != blocks.end) return found;
  }
  return range_.end;
}

}  // namespace lrufs::store
