#pragma once

#include <absl/container/btree_map.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "store/format/format.h"
#include "store/rocks/database.h"

namespace lrufs::store {

// Which chunks are live, at little more than a bit each. Any thread may call it.
//
// A chunk is added before it is written, and removed only after the change that frees it is in the
// write-ahead log. It never comes back. So whatever is dead here may be deleted once that log is
// synced.
class LiveChunks {
  struct Group {
    std::uint64_t members = 0;  // a bit for each sequence
    std::uint64_t bytes = 0;
  };

 public:
  // Sizes are kept for groups of this many sequences. A segment that starts a group is thus
  // measured exactly; two that share one both seem fuller than they are.
  static constexpr Sequence kGroupSize = 64;

  // Chunks to remove. Those of a large file lie together, and then take little memory.
  class Removal {
   public:
    void add(Extent extent);

   private:
    friend class LiveChunks;
    std::vector<std::pair<std::uint64_t, Group>> groups_;
  };

  static Sequence start_of_group_from(Sequence sequence) {
    return (sequence + kGroupSize - 1) / kGroupSize * kGroupSize;
  }

  void add(std::span<const Extent> extents);
  void remove(const Removal& removal);

  // Fills in what is live in each of all the segments, and counts the garbage afresh from that.
  void measure(std::span<Segment> segments);
  // In order.
  [[nodiscard]] std::vector<Sequence> live_in(SequenceRange range) const;

  [[nodiscard]] std::uint64_t live() const { return live_; }
  // In the segments when they were last measured, and all that died since.
  [[nodiscard]] std::uint64_t garbage() const { return garbage_; }
  // All chunks before this were in segments when they were last measured.
  [[nodiscard]] Sequence flushed_below() const { return flushed_below_; }

 private:
  mutable std::mutex mutex_;
  absl::btree_map<std::uint64_t, Group> groups_;  // only those with a live chunk
  std::atomic<std::uint64_t> live_ = 0;
  std::atomic<std::uint64_t> garbage_ = 0;
  std::atomic<Sequence> flushed_below_ = 0;
};

}  // namespace lrufs::store
