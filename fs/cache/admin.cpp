#include "fs/cache/admin.h"

#include <algorithm>

#include "fs/cache/cache.h"
#include "fs/cache/stats/inspect.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// Runs `work` on the cache's thread, and gives what it gives.
template <typename T>
Result<T> on_loop(Cache& cache, const std::function<Result<T>()>& work) {
  Result<T> outcome;
  const Result<> ran = cache.loop.await([&](const Done& done) {
    outcome = work();
    done({});
  });
  if (!ran) return fail(ran.error());
  return outcome;
}

// Runs `slice` on the cache's thread until it gives false. Waiting for the kernel to hear of each
// slice's victims keeps the queue of notices short, so that no close() waits behind millions.
Result<> in_slices(
    Cache& cache, const std::function<bool()>& slice,
    const std::function<bool()>& between = [] { return true; }) {
  for (bool more = true; more;) {
    auto ran = cache.loop.await([&](const Done& done) {
      more = slice();
      cache.kernel.after_notices([done] { done({}); });
    });
    if (!ran) return ran;
    if (!between()) break;
  }
  return {};
}

Result<> check_exists(Cache& cache, const std::string& path) {
  return on_loop<void>(cache, [&]() -> Result<> {
    if (cache.tree.find(path) != nullptr) return {};
    return fail(ENOENT);
  });
}

// Evicts until the limits hold, and adds what left to `cleared`.
Result<> settle_in_slices(Cache& cache, Cleared& cleared) {
  constexpr int kEvictionsPerSlice = 256;
  return in_slices(cache, [&] {
    const policy::Usage before = cache.ledger.budget().total;
    int count = 0;
    while (count < kEvictionsPerSlice && cache.evictor.evict_next()) ++count;
    const bool more = count == kEvictionsPerSlice || cache.evictor.expire();
    const policy::Usage gone = before - cache.ledger.budget().total;
    cleared.entries += gone.entries;
    cleared.bytes += gone.bytes;
    return more;
  });
}

// What follows every change: the limits hold again, and all of it is on disk.
Result<> conclude_change(Cache& cache, Cleared& cleared) {
  return settle_in_slices(cache, cleared).and_then([&] {
    return cache.loop.await([&](const Done& done) { cache.journal.sync(done); });
  });
}

// The work of `Admin::pin` on the cache's thread.
Result<std::string> set_pin(Cache& cache, const std::string& path, Pin pin) {
  Node* node = cache.tree.find(path);
  if (node == nullptr) return fail(ENOENT);
  if (node->entry == nullptr && !node->is_directory()) {
    return fail(EINVAL, path + " is a special file, which is never evicted");
  }
  const bool is_grouped = node->entry != nullptr && node->entry->kind == EntryKind::kGroup;
  if (is_grouped) node = node->entry->anchor;
  const std::vector<NodeRef> holders =
      node->is_directory() ? std::vector<NodeRef>{node} : cache.grouper.files_of(*node->entry);
  const auto has_pin = [](const NodeRef& holder) -> bool { return holder->pinned; };
  if (pin == Pin::kOff && std::ranges::none_of(holders, has_pin)) return fail(EALREADY);
  for (const NodeRef& holder : holders) {
    holder->pinned = pin == Pin::kOn;
    cache.journal.changed(*holder);
    cache.grouper.place(*holder);
  }
  return path_of(*node);
}

}  // namespace

Result<Stats> Admin::stats() {
  return on_loop<Stats>(cache_, [&] { return stats_of(cache_); });
}

Result<policy::RuleSource> Admin::rules() {
  return on_loop<policy::RuleSource>(cache_, [&] { return cache_.grouper.rules().source(); });
}

Result<std::string> Admin::link_target(const std::string& path) {
  return on_loop<std::string>(cache_, [&]() -> Result<std::string> {
    const Node* node = cache_.tree.find(path);
    if (node == nullptr) return fail(ENOENT);
    if (node->is_directory()) return std::string();
    if (!node->is_symlink()) return fail(ENOTDIR);
    return node->target();
  });
}

Listing Admin::list(std::string path) {
  Sweep from_start(path);
  return [&cache = cache_, sweep = std::move(from_start), path = std::move(path), started = false,
          more = true]() mutable -> Result<std::vector<EntryInfo>> {
    Result<> ran = std::exchange(started, true) ? Result<>() : check_exists(cache, path);
    std::vector<EntryInfo> batch;
    while (ran && more && batch.empty()) {
      ran = on_loop<void>(cache, [&] {
        more = sweep.next_slice(cache, [&](Entry& entry) { batch.push_back(info_of(entry)); });
        return Result<>();
      });
    }
    return ran.map([&] { return std::move(batch); });
  };
}

Result<Explanation> Admin::explain(const std::string& path) {
  Explanation explanation;
  std::optional<policy::Rank> rank;
  auto ran = on_loop<void>(cache_, [&] {
    explanation = explanation_of(cache_, path);
    if (explanation.entry && !explanation.entry->kept) rank = cache_.tree.find(path)->entry->rank();
    return Result<>();
  });
  if (ran && rank) {
    Sweep sweep("");
    std::uint64_t ahead = 0;
    bool passed = false;
    const auto count = [&](const Entry& entry) {
      passed |= entry.rank() >= *rank || entry.standing != Entry::Standing::kInLine;
      if (passed) return;
      ++ahead;
      explanation.bytes_ahead += entry.bytes;
    };
    ran = in_slices(cache_, [&] { return sweep.next_slice(cache_, count) && !passed; });
    explanation.entries_ahead = ahead;
  }
  return ran.map([&] { return std::move(explanation); });
}

Result<Cleared> Admin::resize(const policy::LimitChanges& changes) {
  Cleared cleared;
  const auto set_limits = [&] {
    const policy::Budget& budget = cache_.ledger.budget();
    return check_unit(changes, budget.total.bytes).map([&] {
      cache_.set_limits(budget.limits.with(changes));
    });
  };
  return on_loop<void>(cache_, set_limits)
      .and_then([&] { return conclude_change(cache_, cleared); })
      .map([&] { return cleared; });
}

Result<Cleared> Admin::clear(
    const ClearRequest& request,
    const std::function<bool(const Cleared&, const std::vector<EntryInfo>&)>& progress) {
  Cleared cleared;
  std::vector<EntryInfo> victims;
  const auto visit = [&](Entry& entry) {
    if (request.older_than_ms && !is_older(entry.used_at, *request.older_than_ms)) return;
    if (entry.holds > 0 || entry.standing != Entry::Standing::kInLine) {
      ++cleared.spared;
      return;
    }
    ++cleared.entries;
    cleared.bytes += entry.bytes;
    victims.push_back(info_of(entry));
    if (!request.dry_run) cache_.remover.evict(entry, Cause::kCleared);
  };
  Sweep sweep(request.path);
  const auto slice = [&] { return sweep.next_slice(cache_, visit); };
  const auto report = [&] { return !progress || progress(cleared, std::exchange(victims, {})); };
  return check_exists(cache_, request.path)
      .and_then([&] { return in_slices(cache_, slice, report); })
      .and_then([&] { return conclude_change(cache_, cleared); })
      .map([&] { return cleared; });
}

Result<std::string> Admin::pin(const std::string& path, Pin pin) {
  Result<std::string> pinned =
      on_loop<std::string>(cache_, [&] { return set_pin(cache_, path, pin); });
  if (!pinned) return pinned;
  Cleared cleared;
  return conclude_change(cache_, cleared).and_then([&] { return pinned; });
}

}  // namespace lrufs::cache
