#include "store/gc/cleaner.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

namespace lrufs::store {
namespace {

using namespace std::chrono_literals;

// Bytes freed for each byte copied: what is taken when space is needed, and what when it is not.
constexpr double kGainInNeed = 0.02;
constexpr double kGainWhenIdle = 1.0;

constexpr auto kMeasureInterval = 500ms;
// Nothing tells of another program's taking or freeing space, so the disk is watched.
constexpr auto kWatchInterval = 750ms;
constexpr auto kFullDiskInterval = 250ms;
// Each request costs entries, so what the last one freed gets a moment to be flushed.
constexpr auto kRequestInterval = 50ms;
constexpr auto kRetryInterval = 1s;
// Keeps looking at the segments to about a tenth of a core, unless writers wait for it.
constexpr auto kRestPerSegment = 10us;

}  // namespace

Cleaner::Cleaner(Database& database, LiveChunks& live_chunks, DiskSpace& disk,
                 const SpaceBudget& budget, Backpressure& backpressure, Wakeup& wakeup, Hooks hooks,
                 std::uint64_t records)
    : database_(database),
      live_chunks_(live_chunks),
      disk_(disk),
      budget_(budget),
      backpressure_(backpressure),
      wakeup_(wakeup),
      hooks_(std::move(hooks)),
      records_(static_cast<std::int64_t>(records)) {}

Cleaner::~Cleaner() {
  stop();
}

void Cleaner::start() {
  thread_ = std::thread([this] { run(); });
}

void Cleaner::stop() {
  if (!thread_.joinable()) return;
  wakeup_.stop();
  database_.cancel_compactions();
  thread_.join();
}

void Cleaner::record(const Written& written) {
  erased_ += written.erased_records;
  records_ += written.new_inodes - written.erased_records;
  if (written.evicted)
    request_ = *written.evicted > 0 ? EvictionRequest::kGranted : EvictionRequest::kRefused;
  if (live_chunks_.garbage() > budget_.garbage(live_chunks_.live()))
    backpressure_.set(Backpressure::kGarbage, true);
  if (disk_.shortage(budget_.in_flight()).stops_writers())
    backpressure_.set(Backpressure::kShortOfDisk, true);
  wakeup_.notify();
}

void Cleaner::run() {
  ::pthread_setname_np(::pthread_self(), "lrufs-clean");
  for (auto cause = Wakeup::Cause::kNotified; cause != Wakeup::Cause::kStopped; cause = sleep()) {
    wake_at_.reset();
    const auto worked = clean();
    if (!worked) {
      // Writers would wait for ever on a cleaner that cannot work.
      spdlog::debug("cannot free space in the store: {}", worked.error().message);
      backpressure_.set(Backpressure::kNothingToFree,
                        backpressure_.is_set(Backpressure::kGarbage) ||
                            backpressure_.is_set(Backpressure::kShortOfDisk));
      wake_by(Clock::now() + kRetryInterval);
    } else if (*worked) {
      wake_by(Clock::now());
    } else if (backpressure_.room(Change::kContents, /*queue_full=*/false) != Room::kWait) {
      std::this_thread::sleep_for(segment_count_ * kRestPerSegment);
    }
    const bool due = Clock::now() >= next_measure_;
    if (due) {
      hooks_.measure_store();
      next_measure_ = Clock::now() + kMeasureInterval;
    }
    // RocksDB deletes files just after it tells of a change, so the last measure comes later.
    if (!due || cause == Wakeup::Cause::kNotified) wake_by(next_measure_);
  }
}

Wakeup::Cause Cleaner::sleep() {
  if (wake_at_ || !disk_.can_run_short()) return wakeup_.wait(wake_at_);
  while (true) {
    const auto cause = wakeup_.wait(Clock::now() + kWatchInterval);
    if (cause != Wakeup::Cause::kDeadline) return cause;
    if (disk_.shortage(budget_.in_flight()).to_free > 0 && live_chunks_.live() > 0) return cause;
  }
}

Result<bool> Cleaner::clean() {
  // An answer is read before the segments, so that they show what it freed.
  const EvictionRequest request = request_;
  std::vector<Segment> segments = database_.segments();
  live_chunks_.measure(segments);
  segment_count_ = segments.size();
  const bool too_much = live_chunks_.garbage() > budget_.garbage(live_chunks_.live());
  Shortage shortage = disk_.shortage(budget_.in_flight());
  if (!too_much) backpressure_.set(Backpressure::kGarbage, false);
  update_writers(shortage);

  const auto worked = [&] {
    for (const auto& path : database_.obsolete_files(segments)) disk_.empty_file(path);
    return true;
  };
  if (const auto dead = dead_ranges(segments); !dead.empty()) {
    backpressure_.set(Backpressure::kGarbage, too_much);
    return drop(dead).map(worked);
  }
  if (shortage.stops_writers()) {
    disk_.review(shortage);
    shortage = disk_.shortage(budget_.in_flight());
    update_writers(shortage);
  }
  std::uint64_t shortfall = shortage.to_free;
  if (const Segments chosen = choose(segments, shortfall);
      !chosen.empty() && has_room_for(chosen, shortfall)) {
    backpressure_.set(Backpressure::kGarbage, too_much);
    const auto rewritten = rewrite(chosen);
    if (rewritten || rewritten.error().code != ENOSPC) return rewritten.map(worked);
    // A quota has refused what the disk seemed to have. Eviction needs no room.
    shortfall = std::max(shortfall, live_bytes(chosen));
  }
  // A segment that is about to be cleanable may hold the garbage, and a wakeup comes when it is.
  backpressure_.set(Backpressure::kGarbage,
                    too_much && !std::ranges::all_of(segments, &Segment::cleanable));

  if (shortfall > 0) {
    backpressure_.set(Backpressure::kShortOfDisk, true);
    request_eviction(request, shortfall);
  } else if (shortage.awaits_freed_space) {
    wake_by(Clock::now() + kFullDiskInterval);
  } else if (metadata_is_stale()) {
    const std::int64_t erased = erased_;
    const auto compacted = database_.compact_metadata();
    if (!database_.is_cancelled()) erased_ -= erased;
    return compacted.map([] { return true; });
  } else {
    disk_.set_reserve(budget_.reserve(live_chunks_.live()), budget_.in_flight());
  }
  return false;
}

Result<> Cleaner::drop(std::span<const SequenceRange> ranges) {
  auto outcome = database_.sync_log();
  for (const SequenceRange range : ranges) {
    if (outcome && !database_.is_cancelled()) outcome = database_.drop(range);
  }
  return outcome;
}

Result<> Cleaner::rewrite(Segments segments) {
  const SequenceRange range{segments.front().range.first, segments.back().range.last};
  std::vector<Sequence> keep = live_chunks_.live_in(range);
  if (auto synced = database_.sync_log(); !synced) return synced;
  auto outcome = [&] {
    const Watchdog::Work work(disk_.watchdog());
    return database_.rewrite(segments, std::move(keep));
  }();
  if (outcome || outcome.error().code != kCorrupt) return outcome;

  spdlog::warn("moving what is sound out of a damaged segment: {}", outcome.error().message);
  hooks_.relocate(range);
  // Then all in the range is dead, and can be dropped unread.
  const auto deadline = Clock::now() + 10 * kRetryInterval;
  while (!live_chunks_.live_in(range).empty()) {
    if (wakeup_.wait(deadline) == Wakeup::Cause::kStopped || Clock::now() >= deadline)
      return outcome;
  }
  return {};
}

Segments Cleaner::choose(Segments segments, std::uint64_t shortfall) const {
  const std::uint64_t live = live_chunks_.live();
  const std::uint64_t garbage = live_chunks_.garbage();
  const std::uint64_t size = budget_.copied_at_once(live, disk_.free_bytes());
  // Waiting lets more of a segment die, so nothing is copied before it has to be.
  const bool in_need =
      garbage > budget_.garbage(live) / 4 * 3 ||
      (shortfall > 0 && (garbage > live / 8 || request_ == EvictionRequest::kRefused));
  Segments chosen;
  if (in_need) {
    chosen = best_to_rewrite(segments, size, kGainInNeed);
  } else if (garbage > live / 4 + budget_.segment()) {
    chosen = best_to_rewrite(segments, size, kGainWhenIdle);
  }
  return chosen.empty() && shortfall == 0 ? small_neighbours(segments, size) : chosen;
}

bool Cleaner::has_room_for(Segments segments, std::uint64_t shortfall) {
  while (shortfall > 0 && disk_.free_bytes() < live_bytes(segments) + kMiB) {
    if (!disk_.release_reserve(DiskSpace::Need::kRewrite)) return false;
  }
  return true;
}

// RocksDB compacts as it is written to, so it would keep the records of a cache that was cleared.
bool Cleaner::metadata_is_stale() const {
  constexpr std::int64_t kFewestWorthIt = 16384;
  return erased_ > static_cast<std::int64_t>(records()) + kFewestWorthIt;
}

void Cleaner::request_eviction(EvictionRequest request, std::uint64_t shortfall) {
  const bool exhausted = request == EvictionRequest::kRefused || !hooks_.short_of_disk;
  if (exhausted && !backpressure_.is_set(Backpressure::kNothingToFree)) {
    spdlog::warn(
        "writes fail for now: nothing can be evicted, and the store's disk has {} MiB free where "
        "{} MiB must stay free; free some, or lower --min-free",
        disk_.free_bytes() / kMiB, std::max(disk_.min_free(), budget_.in_flight()) / kMiB);
  }
  if (request != EvictionRequest::kWaiting)
    backpressure_.set(Backpressure::kNothingToFree, exhausted);

  const auto now = Clock::now();
  wake_by(now + kFullDiskInterval);
  if (request == EvictionRequest::kWaiting || !hooks_.short_of_disk) return;
  const auto due = next_request_ + (exhausted ? kFullDiskInterval : 0ms);
  if (now < due) return wake_by(due);
  request_ = EvictionRequest::kWaiting;
  next_request_ = now + kRequestInterval;
  // With some to spare, or the next write would be short again.
  hooks_.short_of_disk(shortfall + budget_.segment());
}

void Cleaner::update_writers(const Shortage& shortage) {
  if (shortage.to_free > 0) return;
  backpressure_.set(Backpressure::kShortOfDisk, shortage.awaits_freed_space);
  backpressure_.set(Backpressure::kNothingToFree, false);
  if (request_ != EvictionRequest::kWaiting) request_ = EvictionRequest::kNone;
  next_request_ = {};
}

void Cleaner::wake_by(Clock::time_point time) {
  wake_at_ = std::min(wake_at_.value_or(time), time);
}

}  // namespace lrufs::store
