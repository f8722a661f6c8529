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
constexpr double kGainAtLeisure = 1.0;

constexpr auto kMeasureInterval = 500ms;
// Nothing tells of another program's taking or freeing space, so the disk is watched.
constexpr auto kWatchInterval = 750ms;
constexpr auto kFullDiskInterval = 250ms;
// Some file systems take a moment to show freed space, and each plea costs entries.
constexpr auto kPleaInterval = 50ms;
constexpr auto kRetryInterval = 1s;
// Keeps looking at the segments to about a tenth of a core, however many there are.
constexpr auto kRestPerSegment = 10us;

}  // namespace

Cleaner::Cleaner(Database& database, Ledger& ledger, Disk& disk, const Budget& budget, Gate& gate,
                 Alarm& alarm, Hooks hooks, std::uint64_t records)
    : database_(database),
      ledger_(ledger),
      disk_(disk),
      budget_(budget),
      gate_(gate),
      alarm_(alarm),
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
  alarm_.stop();
  database_.cancel_compactions();
  thread_.join();
}

void Cleaner::notice(const Transaction& transaction) {
  const auto erased = std::ranges::count_if(transaction.files(), [](const auto& file) {
    return file.second.record_change == FileChange::Record::kErased;
  });
  erased_ += erased;
  records_ += transaction.new_inodes - erased;
  if (transaction.evicted) plea_ = *transaction.evicted > 0 ? Plea::kGranted : Plea::kRefused;
  if (ledger_.garbage() > budget_.garbage(ledger_.live())) gate_.set(Gate::kGarbage, true);
  if (disk_.shortfall(budget_.in_flight()) > 0) gate_.set(Gate::kShortOfDisk, true);
  alarm_.ring();
}

void Cleaner::run() {
  ::pthread_setname_np(::pthread_self(), "lrufs-clean");
  for (auto cause = Alarm::Cause::kRung; cause != Alarm::Cause::kStopped; cause = sleep()) {
    wake_at_.reset();
    const auto worked = clean();
    if (!worked) {
      // Writers would wait for ever on a cleaner that cannot work.
      spdlog::debug("cannot free space in the store: {}", worked.error().message);
      gate_.set(Gate::kNothingToFree, gate_.room() != Room::kReady);
      wake_by(Clock::now() + kRetryInterval);
    } else if (*worked) {
      wake_by(Clock::now());
    } else {
      std::this_thread::sleep_for(segment_count_ * kRestPerSegment);
    }
    const bool due = Clock::now() >= next_measure_;
    if (due) {
      hooks_.measure_store();
      next_measure_ = Clock::now() + kMeasureInterval;
    }
    // RocksDB deletes files just after it rings, so the last measure comes later.
    if (!due || cause == Alarm::Cause::kRung) wake_by(next_measure_);
  }
}

Alarm::Cause Cleaner::sleep() {
  if (wake_at_ || !disk_.can_run_short() || ledger_.live() == 0) return alarm_.wait(wake_at_);
  while (true) {
    const auto cause = alarm_.wait(Clock::now() + kWatchInterval);
    if (cause != Alarm::Cause::kDeadline || disk_.shortfall(budget_.in_flight()) > 0) return cause;
  }
}

Result<bool> Cleaner::clean() {
  // An answer is read before the segments, so that they show what it freed.
  const Plea plea = plea_;
  std::vector<Segment> segments = database_.segments();
  ledger_.measure(segments);
  segment_count_ = segments.size();
  const bool too_much = ledger_.garbage() > budget_.garbage(ledger_.live());
  const std::uint64_t shortfall = disk_.shortfall(budget_.in_flight());
  if (!too_much) gate_.set(Gate::kGarbage, false);
  if (shortfall == 0) end_shortage();

  const auto worked = [&] {
    database_.free_departed(segments);
    return true;
  };
  if (const auto dead = dead_ranges(segments); !dead.empty()) {
    gate_.set(Gate::kGarbage, too_much);
    return drop(dead).map(worked);
  }
  if (const Segments chosen = choose(segments, shortfall);
      !chosen.empty() && has_room_for(chosen, shortfall)) {
    gate_.set(Gate::kGarbage, too_much);
    return rewrite(chosen).map(worked);
  }
  // A segment that is about to settle may hold the garbage, and the alarm rings when it does.
  gate_.set(Gate::kGarbage, too_much && !std::ranges::all_of(segments, &Segment::settled));

  if (shortfall > 0) {
    gate_.set(Gate::kShortOfDisk, true);
    plead(plea, shortfall);
  } else if (metadata_is_stale()) {
    erased_ = 0;
    return database_.compact_metadata().map([] { return true; });
  } else if (const auto ballast = budget_.ballast(ledger_.live());
             disk_.shortfall(budget_.in_flight() + ballast) == 0) {
    disk_.set_ballast(ballast);
  }
  return false;
}

Result<> Cleaner::drop(std::span<const SequenceRange> ranges) {
  auto outcome = database_.sync_log();
  for (const SequenceRange range : ranges) {
    if (outcome) outcome = database_.drop(range);
  }
  return outcome;
}

Result<> Cleaner::rewrite(Segments segments) {
  const SequenceRange range{segments.front().range.first, segments.back().range.last};
  std::vector<Sequence> keep = ledger_.live_in(range);
  if (auto synced = database_.sync_log(); !synced) return synced;
  auto outcome = database_.rewrite(segments, std::move(keep));
  // A bad sector shows as EIO.
  if (outcome || (outcome.error().code != kCorrupt && outcome.error().code != EIO)) return outcome;

  spdlog::warn("moving what is sound out of a damaged segment: {}", outcome.error().message);
  hooks_.rescue(range);
  // Then all in the range is dead, and can be dropped unread.
  const auto deadline = Clock::now() + 10 * kRetryInterval;
  while (!ledger_.live_in(range).empty()) {
    if (alarm_.wait(deadline) == Alarm::Cause::kStopped || Clock::now() >= deadline) return outcome;
  }
  return {};
}

Segments Cleaner::choose(Segments segments, std::uint64_t shortfall) const {
  const std::uint64_t live = ledger_.live();
  const std::uint64_t garbage = ledger_.garbage();
  const std::uint64_t size = budget_.joined_segment(live);
  // Waiting lets more of a segment die, so nothing is copied before it has to be.
  const bool in_need = garbage > budget_.garbage(live) / 4 * 3 ||
                       (shortfall > 0 && (garbage > live / 8 || plea_ == Plea::kRefused));
  Segments chosen;
  if (in_need) {
    chosen = best_to_rewrite(segments, size, kGainInNeed);
  } else if (garbage > live / 4 + budget_.segment()) {
    chosen = best_to_rewrite(segments, size, kGainAtLeisure);
  }
  return chosen.empty() && shortfall == 0 ? small_neighbours(segments, size) : chosen;
}

bool Cleaner::has_room_for(Segments segments, std::uint64_t shortfall) {
  while (shortfall > 0 && disk_.free_bytes() < live_bytes(segments) + kMiB) {
    if (!disk_.release_ballast(Disk::Need::kTable)) return false;
  }
  return true;
}

// RocksDB compacts as it is written to, so it would keep the records of a cache that was cleared.
bool Cleaner::metadata_is_stale() const {
  constexpr std::int64_t kFewestWorthIt = 16384;
  return erased_ > std::max<std::int64_t>(records_, 0) + kFewestWorthIt;
}

void Cleaner::plead(Plea plea, std::uint64_t shortfall) {
  const bool hopeless = plea == Plea::kRefused || !hooks_.short_of_disk;
  if (hopeless && !gate_.holds(Gate::kNothingToFree)) {
    spdlog::warn(
        "writes fail for now: nothing can be evicted, and the store's disk has {} MiB free where "
        "{} MiB must stay free; free some, or lower --min-free",
        disk_.free_bytes() / kMiB, std::max(disk_.min_free(), budget_.in_flight()) / kMiB);
  }
  if (plea != Plea::kWaiting) gate_.set(Gate::kNothingToFree, hopeless);

  const auto now = Clock::now();
  wake_by(now + kFullDiskInterval);
  if (plea == Plea::kWaiting || !hooks_.short_of_disk) return;
  const auto due = next_plea_ + (hopeless ? kFullDiskInterval : 0ms);
  if (now < due) return wake_by(due);
  plea_ = Plea::kWaiting;
  next_plea_ = now + kPleaInterval;
  // With some to spare, or the next write would be short again.
  hooks_.short_of_disk(shortfall + budget_.segment());
}

void Cleaner::end_shortage() {
  gate_.set(Gate::kShortOfDisk, false);
  gate_.set(Gate::kNothingToFree, false);
  if (plea_ != Plea::kWaiting) plea_ = Plea::kNone;
  next_plea_ = {};
}

void Cleaner::wake_by(Clock::time_point time) {
  wake_at_ = std::min(wake_at_.value_or(time), time);
}

}  // namespace lrufs::store
