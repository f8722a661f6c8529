#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>

#include "store/gc/cleaning_plan.h"
#include "store/disk/disk_space.h"
#include "store/gc/live_chunks.h"
#include "store/disk/space_budget.h"
#include "store/rocks/database.h"
#include "store/util/wakeup.h"
#include "store/disk/backpressure.h"
#include "store/write/transaction.h"

namespace lrufs::store {

// The thread that gives disk space back, and stops writers while it is behind.
//
// It always learns what is dead first, then syncs the write-ahead log, and only then deletes. In
// any other order a loss of power could bring back a file whose chunks are gone.
//
// Both it and the commit queue close the gate, but only it opens the gate, and it looks again after
// every transaction. It never keeps the gate closed with nothing left to try.
class Cleaner {
 public:
  struct Hooks {
    std::function<void(std::uint64_t bytes)> short_of_disk;
    std::function<void(SequenceRange)> rescue;
    std::function<void()> measure_store;  // called within a second of any change
  };

  // The ledger must be complete.
  Cleaner(Database& database, Ledger& ledger, Disk& disk, const Budget& budget, Gate& gate,
          Alarm& alarm, Hooks hooks, std::uint64_t records);
  ~Cleaner();

  void start();
  void stop();
  // Takes note of a transaction that was written. The commit queue's thread calls it.
  void notice(const Transaction& transaction);

 private:
  using Clock = Alarm::Clock;
  // Where the request for an eviction stands.
  enum class Plea { kNone, kWaiting, kGranted, kRefused };

  void run();
  // Until there may be work. An idle store does no more than ask how full its disk is.
  Alarm::Cause sleep();
  // Does the most useful piece of work. False if there was none.
  Result<bool> clean();
  Result<> drop(std::span<const SequenceRange> ranges);
  Result<> rewrite(Segments segments);
  [[nodiscard]] Segments choose(Segments segments, std::uint64_t shortfall) const;
  [[nodiscard]] bool has_room_for(Segments segments, std::uint64_t shortfall);
  [[nodiscard]] bool metadata_is_stale() const;
  void plead(Plea plea, std::uint64_t shortfall);
  void end_shortage();
  void wake_by(Clock::time_point time);

  Database& database_;
  Ledger& ledger_;
  Disk& disk_;
  const Budget& budget_;
  Gate& gate_;
  Alarm& alarm_;
  const Hooks hooks_;

  // Shared with the commit queue's thread.
  std::atomic<Plea> plea_ = Plea::kNone;
  std::atomic<std::int64_t> records_;     // about how many there are
  std::atomic<std::int64_t> erased_ = 0;  // since the metadata was last compacted

  // The cleaner's own.
  std::optional<Clock::time_point> wake_at_;
  Clock::time_point next_plea_;
  Clock::time_point next_measure_;
  std::size_t segment_count_ = 0;

  std::thread thread_;
};

}  // namespace lrufs::store
