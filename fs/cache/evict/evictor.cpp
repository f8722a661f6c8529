#include "fs/cache/evict/evictor.h"

#include <utility>

#include "fs/cache/evict/protection.h"
#include "fs/cache/tree/open_file.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

using namespace std::chrono_literals;
using enum Directory::Emptiness;

constexpr std::size_t kMostEmptied = 65536;

Cause cause_of(policy::Limit limit) {
  if (limit == policy::Limit::kSize) return Cause::kSize;
  return limit == policy::Limit::kEntries ? Cause::kEntries : Cause::kInodes;
}

}  // namespace

// Ages are checked at a steady beat, since the wall clock can jump and an unpinned entry can come
// back old.
Evictor::Evictor(const Deps& deps)
    : deps_(deps),
      backlog_timer_(deps.loop, [this] { run_backlog(); }),
      age_timer_(deps.loop,
                 [this] {
                   if (deps_.entries.limits().max_age_ms == policy::kUnlimited) return;
                   checks_age_ = true;
                   age_timer_.set(500ms);
                   if (!has_backlog_) run_backlog();
                 }),
      marks_timer_(deps.loop, [this] { enforce_limits_soon(); }) {}

bool Evictor::enforce_limits(Node* writer) {
  own_unmet_.reset();
  if (!may_be_due()) return true;
  const NodeRef of_backlog = std::exchange(writer_, NodeRef(writer));
  has_polled_ = false;
  const std::uint64_t jobs = deps_.remover.urgent_jobs();
  const bool is_left =
      run_slice([this] { return has_backlog_ ? evict_for_limits(excess_) : step(); }) ||
      (deps_.remover.is_urgent() && deps_.remover.urgent_jobs() != jobs);
  if (is_left) own_unmet_ = excess_;
  if (!is_left || has_backlog_) writer_ = of_backlog;
  if (is_left || has_backlog_) note_backlog();
  return !is_left;
}

void Evictor::enforce_limits_soon() {
  if (may_be_due()) note_backlog();
}

void Evictor::after(Wait wait, std::function<void()> done) {
  if (!has_backlog_ || (wait == Wait::kOwn && !own_unmet_)) return done();
  Waiter& waiter = waiters_.emplace_back(Waiter{std::nullopt, std::move(done)});
  if (wait != Wait::kAll) waiter.tolerated = wait == Wait::kOwn ? *own_unmet_ : Excess();
}

void Evictor::finish(const std::function<void()>& between) {
  has_polled_ = false;
  while (step() || deps_.remover.step()) between();
  run_backlog();
}

void Evictor::set_limits(const policy::Limits& limits) {
  if (limits.entry_limit() < deps_.entries.limits().entry_limit()) {
    oversized_.emplace(deps_.tree.root(), limits.entry_limit() + 1);
  }
  deps_.entries.set_limits(limits);
  checks_age_ = limits.max_age_ms != policy::kUnlimited;
  age_timer_.set(500ms);
  note_backlog();
}

void Evictor::free_disk(std::uint64_t bytes, std::function<void(std::uint64_t)> done) {
  shortage_ = {bytes, 0, std::move(done)};
  note_backlog();
}

// A new file was never part of a whole folder's value. One that is being filled has no value yet,
// and its writer has been told, unless the file was damaged afterwards.
void Evictor::lose(Node& node, Cause cause) {
  const OpenFile* file = node.open_file();
  deps_.inference.poll();
  run_slice([this] { return deps_.inference.step(); });
  Remover::Around around = Remover::Around::kStays;
  if (node.has_name() && !is_evicted(node)) {
    const bool is_new = file != nullptr && file->is_new;
    Item* entry = is_new ? rule_entry_of(node) : entry_of(node);
    if (entry == nullptr && node.is_directory()) entry = &node;
    if (entry != nullptr && as_container(*entry) != nullptr) deps_.marks.add(*entry, cause);
    if (entry == &node && cause == Cause::kDamaged) deps_.inference.evicting(node, cause);
    if (!is_new) around = Remover::Around::kMarked;
  }
  if (!node.is_directory()) deps_.remover.remove_file(node, cause, around);
}

bool Evictor::may_be_due() {
  return !deps_.marks.empty() || deps_.remover.is_urgent() || find_overrun({}) ||
         deps_.tree.empty_directories().list(kEmptiedByEviction).size() > kMostEmptied;
}

// Quotas come first, since what they evict counts for the limits around them too.
std::optional<Evictor::Overrun> Evictor::find_overrun(const Excess& tolerated) {
  const auto overrun_of = [&](Directory& folder, const policy::Budget& budget) {
    const auto found = tolerated.find(folder.item.number);
    const auto limit = budget.exceeded(found != tolerated.end() ? found->second : policy::Usage{});
    return limit ? std::optional(Overrun{&folder, *limit}) : std::nullopt;
  };
  std::deque<NodeRef>& quotas = deps_.entries.quotas_in_doubt();
  for (auto at = quotas.begin(); at != quotas.end();) {
    Directory& folder = (*at)->directory();
    const auto budget = folder.has_quota ? deps_.accounts.budget_of(folder) : policy::Budget{};
    if (!budget.exceeded()) {
      folder.quota_in_doubt = false;
      at = quotas.erase(at);
    } else if (const auto overrun = overrun_of(folder, budget)) {
      return overrun;
    } else {
      ++at;
    }
  }
  return overrun_of(deps_.tree.root().directory(), deps_.entries.budget());
}

void Evictor::note_backlog() {
  if (!std::exchange(has_backlog_, true)) backlog_timer_.set({});
  excess_ = {{store::kRootInode, deps_.entries.budget().excess()}};
  for (const NodeRef& node : deps_.entries.quotas_in_doubt()) {
    Directory& folder = node->directory();
    if (folder.has_quota) excess_[node->number] = deps_.accounts.budget_of(folder).excess();
  }
}

// The next slice waits until the kernel has heard of this one's victims, so that no close() waits
// behind a long queue of invalidations. It does not wait long, since they may be stuck.
void Evictor::run_backlog() {
  const policy::Usage before = deps_.entries.budget().total;
  has_polled_ = false;
  has_backlog_ = run_slice([this] { return step(); });
  const policy::Usage after = deps_.entries.budget().total;
  evicted_in_backlog_.entries += std::uint64_t{before.entries} - after.entries;
  evicted_in_backlog_.bytes += before.bytes - after.bytes;

  backlog_timer_.cancel();
  if (has_backlog_) {
    note_backlog();
    backlog_timer_.set(20ms);
    deps_.kernel.after_invalidations([this] {
      deps_.loop.post([this] {
        backlog_timer_.cancel();
        if (has_backlog_) backlog_timer_.set({});
      });
    });
  } else {
    excess_.clear();
    writer_.reset();
  }
  wake_waiters();
}

void Evictor::wake_waiters() {
  std::list<Waiter> woken;
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    const auto waiter = next++;
    if (!has_backlog_ ||
        (waiter->tolerated && !deps_.remover.is_urgent() && !find_overrun(*waiter->tolerated))) {
      woken.splice(woken.end(), waiters_, waiter);
    }
  }
  for (const Waiter& waiter : woken) waiter.done();
}

bool Evictor::step() {
  const bool has_many_emptied =
      deps_.tree.empty_directories().list(kEmptiedByEviction).size() > kMostEmptied;
  return (deps_.remover.is_urgent() && deps_.remover.step()) || evict_marked() ||
         evict_oversized() || evict_for_limits({}) || evict_for_disk() || evict_for_age() ||
         (has_many_emptied && remove_empty_directory(kEmptiedByEviction));
}

bool Evictor::evict_marked() {
  if (deps_.marks.empty()) return false;
  if (deps_.marks.waits_for_writers()) {
    marks_timer_.set(100ms);
    if (catch_up()) return true;
  }
  if (deps_.regrouper.step()) return true;
  const auto due = deps_.marks.take_due();
  if (due && due->entry != nullptr) deps_.remover.evict(*due->entry, {due->cause});
  return due.has_value();
}

// A whole folder is bound by the size limit alone.
bool Evictor::evict_oversized() {
  if (!oversized_) return false;
  if (catch_up() || deps_.regrouper.step()) return true;
  if (Item* entry = oversized_->step(deps_.tree)) {
    const policy::Limits& limits = deps_.entries.limits();
    const std::uint64_t limit =
        rule_entry_of(*entry) == entry ? limits.entry_limit() : limits.max_size;
    if (share_of(*entry).total.bytes > limit && !is_protected(*entry, Cause::kSize)) {
      deps_.marks.add(*entry, Cause::kSize);
    }
  }
  if (oversized_->is_done()) oversized_.reset();
  return true;
}

// Empty directories are the last resort, because tools expect them, unless they have taken half of
// the inodes.
bool Evictor::evict_for_limits(const Excess& tolerated) {
  const auto overrun = find_overrun(tolerated);
  if (!overrun) return false;
  const bool is_root = overrun->folder->node().is_root();
  if (overrun->limit == policy::Limit::kInodes && is_crowded_by_directories() &&
      (remove_empty_directory(kEmptiedByEviction) || remove_empty_directory(kEmpty))) {
    return true;
  }
  if (evict_first(*overrun->folder, is_root ? cause_of(overrun->limit) : Cause::kQuota))
    return true;
  if (!is_root) {  // until something changes there
    std::erase(deps_.entries.quotas_in_doubt(), &overrun->folder->node());
    overrun->folder->quota_in_doubt = false;
    return true;
  }
  const policy::Budget budget = deps_.entries.budget();
  if (budget.excess().inodes == 0 || budget.evictable().inodes == 0) return false;
  return remove_empty_directory(kEmptiedByEviction) || remove_empty_directory(kEmpty);
}

bool Evictor::is_crowded_by_directories() {
  EmptyDirectories& empty = deps_.tree.empty_directories();
  const std::uint64_t count = empty.list(kEmpty).size() + empty.list(kEmptiedByEviction).size();
  return count > deps_.entries.limits().max_inodes / 2;
}

bool Evictor::evict_for_disk() {
  constexpr std::uint64_t kRecordBytes = 256;  // so that empty files count for something too
  if (!shortage_) return false;
  const policy::Usage before = deps_.entries.budget().total;
  if (shortage_->freed < shortage_->wanted &&
      evict_first(deps_.tree.root().directory(), Cause::kDisk)) {
    const policy::Usage gone = before - deps_.entries.budget().total;
    shortage_->freed += gone.bytes + (gone.inodes * kRecordBytes);
  } else if (!deps_.remover.step()) {
    const DiskShortage ended = *std::exchange(shortage_, std::nullopt);
    ended.done(ended.freed);
  }
  return true;
}

bool Evictor::evict_for_age() {
  if (!checks_age_) return false;
  Directory& root = deps_.tree.root().directory();
  const Item* oldest = deps_.order.tiers().oldest_in(root);
  checks_age_ = oldest != nullptr && !root.node().pinned &&
                is_older(oldest->used_at, deps_.entries.limits().max_age_ms);
  if (!checks_age_ || catch_up()) return checks_age_;
  Item& entry = *deps_.order.tiers().oldest_in(root);
  if (deps_.regrouper.is_in_doubt(entry)) return deps_.regrouper.step();
  if (!deps_.remover.evict(entry, {Cause::kAge})) deps_.order.use(entry);
  return true;
}

// Passes over an entry that is open, and treats it as just used. A folder that is held only by a
// file that came late is better made a collection now than left over the limit.
bool Evictor::evict_first(Directory& folder, Cause cause) {
  Tiers& tiers = deps_.order.tiers();
  if (catch_up() || tiers.rebalance(folder)) return true;
  const auto is_unfinished = [this](const Item& entry) {
    return deps_.group_writers.is_being_filled(entry);
  };
  Item* victim = deps_.accounts.budget_of(folder).evictable().entries > 0
                     ? tiers.victim_in(folder, is_unfinished)
                     : nullptr;
  if (victim == nullptr) return deps_.inference.confirm_additions();
  if (deps_.regrouper.is_in_doubt(*victim)) return deps_.regrouper.step();
  if (!is_in_use(*victim)) tiers.evicting(folder, *victim);
  const bool has_writer = writer_ && cause != Cause::kDisk;
  if (!deps_.remover.evict(*victim, {cause, has_writer ? path_of(*writer_) : ""})) {
    deps_.order.use(*victim);
  }
  return true;
}

// One that may not go moves to the end of the list of the merely empty, until each there has had
// its look.
bool Evictor::remove_empty_directory(Directory::Emptiness which) {
  EmptyDirectories& directories = deps_.tree.empty_directories();
  EmptyDirectories::List& list = directories.list(which);
  if (list.size() <= (which == kEmpty ? empty_directories_passed_ : 0)) {
    if (which == kEmpty) empty_directories_passed_ = 0;
    return false;
  }
  if (Directory& oldest = list.front(); deps_.remover.remove_empty(oldest.node())) {
    empty_directories_passed_ = 0;
  } else {
    directories.set(oldest, kEmpty);
    if (which == kEmpty) ++empty_directories_passed_;
  }
  return true;
}

// Which folders are whole must be known before a victim is chosen.
bool Evictor::catch_up() {
  if (!std::exchange(has_polled_, true)) deps_.inference.poll();
  return deps_.inference.step();
}

}  // namespace lrufs::cache
