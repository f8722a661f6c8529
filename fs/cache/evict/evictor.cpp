#include "fs/cache/evict/evictor.h"

#include <algorithm>
#include <utility>

#include "fs/cache/evict/protection.h"

namespace lrufs::cache {
namespace {

using enum Directory::Emptiness;

Cause cause_of(policy::Limit limit) {
  if (limit == policy::Limit::kSize) return Cause::kSize;
  return limit == policy::Limit::kEntries ? Cause::kEntries : Cause::kInodes;
}

}  // namespace

bool Evictor::may_be_due() const {
  return !deps_.marks.empty() || deps_.remover.is_urgent() || exceeds({}) || has_many_emptied();
}

Evictor::Excess Evictor::excess() const {
  Excess all;
  for (const Overrun& overrun : overruns({})) {
    all[overrun.folder->item.number] = deps_.accounts.budget_of(*overrun.folder).excess();
  }
  return all;
}

bool Evictor::step(const Demand& demand) {
  return (deps_.remover.is_urgent() && deps_.remover.step()) || evict_marked() ||
         evict_oversized() || step_for_limits(demand, {}) || evict_for_disk() || evict_for_age() ||
         (has_many_emptied() && prune(deps_.tree.root().directory(), Pruning::kEmptied));
}

bool Evictor::step_for_limits(const Demand& demand, const Excess& tolerated) {
  return std::ranges::any_of(overruns(tolerated), [&](const Overrun& overrun) {
    return overrun.folder->node().is_root() ? evict_for_root(overrun.limit, demand)
                                            : evict_in(*overrun.folder, Cause::kQuota, demand);
  });
}

void Evictor::set_limits(const policy::Limits& limits) {
  if (limits.entry_limit() < deps_.entries.limits().entry_limit()) {
    oversized_.emplace(deps_.tree.root(), limits.entry_limit() + 1);
  }
  deps_.entries.set_limits(limits);
  check_ages();
}

void Evictor::free_disk(std::uint64_t bytes, Demand demand,
                        std::function<void(std::uint64_t)> done) {
  shortage_ = {bytes, 0, std::move(demand), std::move(done)};
}

// What the folders around it are is settled first, so that nothing changes that during the removal.
void Evictor::evict(Item& entry, const Remover::Reason& reason) {
  deps_.inference.losing(*folder_of(entry), reason.cause);
  if (Directory* folder = as_directory(entry)) deps_.table.evicting(*folder);
  deps_.remover.evict(entry, reason);
}

// A new file was never part of a whole folder's value, and its writer has been told.
void Evictor::lose(Node& node, Cause cause) {
  const bool is_new = cache::is_new(node.facts->state);
  if (node.has_name() && !is_evicted(node)) {
    if (node.is_directory()) deps_.marks.add_around(node.directory(), cause);
    Item* entry = node.is_directory() ? &node : rule_entry_of(node);
    if (entry != nullptr && as_container(*entry) != nullptr) deps_.marks.add(*entry, cause);
  }
  if (node.is_directory()) return;
  deps_.remover.remove_file(node, cause,
                            is_new ? Remover::Around::kGroupsMarked : Remover::Around::kMarked);
}

// The innermost first, since what a quota evicts counts for the limits around it too.
absl::InlinedVector<Evictor::Overrun, 2> Evictor::overruns(const Excess& tolerated) const {
  absl::InlinedVector<Overrun, 2> found;
  const auto look_at = [&](Directory& folder) {
    const auto own = tolerated.find(folder.item.number);
    const auto limit = deps_.accounts.budget_of(folder).exceeded(
        own != tolerated.end() ? own->second : policy::Usage{});
    if (limit) found.push_back({&folder, *limit});
  };
  for (const auto& [number, folder] : deps_.entries.full_quotas()) {
    if (!is_evicted(folder->node()) && !is_in_leaving_entry(folder->item)) look_at(*folder);
  }
  std::ranges::stable_sort(found, {}, [](const Overrun& each) { return -depth_of(*each.folder); });
  look_at(deps_.tree.root().directory());
  return found;
}

bool Evictor::has_many_emptied() const {
  constexpr std::size_t kMostEmptied = 65536;
  return deps_.tree.empty_directories().list(kEmptiedByEviction).size() > kMostEmptied;
}

bool Evictor::evict_marked() {
  const std::optional<Marks::Due> due = deps_.marks.first_due();
  if (!due) return false;
  if (due->entry != nullptr && is_in_doubt(*due->entry)) return deps_.regrouper.step();
  deps_.marks.remove(due->mark);
  if (due->entry == nullptr) return true;
  const NodeRef file = due->entry->is_stem() ? deps_.tree.find(due->mark) : nullptr;
  const Directory* folder = folder_of(*due->entry);
  evict(*due->entry, {due->cause});
  // A series that has lost a marker falls apart, and a file may live on in another of its parts.
  if (file && !file->is_unnamed_file() && above(*file)->is_stem() && folder_of(*file) == folder &&
      !is_in_leaving_entry(*file)) {
    deps_.marks.add(*above(*file), due->cause);
  }
  return true;
}

// A whole folder is bound by the size limit alone.
bool Evictor::evict_oversized() {
  if (!oversized_) return false;
  if (deps_.regrouper.step()) return true;
  if (Item* entry = oversized_->step(deps_.tree)) {
    const policy::Limits& limits = deps_.entries.limits();
    const std::uint64_t limit =
        rule_entry_of(*entry) == entry ? limits.entry_limit() : limits.max_size;
    if (share_of(*entry).total.bytes > limit && !is_protected(*entry, Cause::kSize) &&
        !is_being_filled(*entry)) {
      deps_.marks.add(*entry, Cause::kSize);
    }
  }
  if (oversized_->is_done()) oversized_.reset();
  return true;
}

// No quota may push out another. Empty directories are the last resort, because tools expect them,
// unless they have taken half of the inodes.
bool Evictor::evict_for_root(policy::Limit limit, const Demand& demand) {
  Directory& root = deps_.tree.root().directory();
  const policy::Budget budget = deps_.entries.budget();
  const Cause cause = cause_of(limit);
  if (limit == policy::Limit::kSize) {
    const bool is_early = budget.counted().bytes <= budget.limits.max_size;
    for (const auto& [number, quota] : deps_.entries.full_quotas()) {
      if (is_early && is_beneath(quota->item, root) && !is_in_leaving_entry(quota->item) &&
          evict_in(*quota, cause, demand)) {
        return true;
      }
    }
    if (evict_in(root, cause, demand)) return true;
  }
  // While rules are being applied, new groups may be counted beside those that they replace.
  if (budget.excess().entries > 0 && root.sums().stale > 0 && deps_.regrouper.step()) return true;
  if (budget.excess().entries > 0 &&
      (evict_in(deps_.accounts.payer_in(root, &policy::Usage::entries), Cause::kEntries, demand) ||
       evict_in(root, Cause::kEntries, demand))) {
    return true;
  }
  if (budget.excess().inodes == 0) return false;
  Directory& payer = deps_.accounts.payer_in(root, &policy::Usage::inodes);
  return (root.sums().bare > budget.limits.max_inodes / 2 && prune(payer, Pruning::kAny)) ||
         evict_in(payer, Cause::kInodes, demand) || prune(payer, Pruning::kAny) ||
         evict_in(root, Cause::kInodes, demand) || prune(root, Pruning::kAny) ||
         prune(root, Pruning::kEvenSetUp);
}

bool Evictor::evict_for_disk() {
  constexpr std::uint64_t kRecordBytes = 256;  // so that empty files count for something too
  if (!shortage_) return false;
  const policy::Usage before = deps_.entries.budget().total;
  if (shortage_->freed < shortage_->wanted &&
      evict_in(deps_.tree.root().directory(), Cause::kDisk, shortage_->demand)) {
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
  const auto choice = victims_.for_age(deps_.entries.limits().max_age_ms, round_);
  if (choice) carry_out(*choice, deps_.tree.root().directory(), Cause::kAge, {});
  return checks_age_ = choice.has_value();
}

bool Evictor::evict_in(Directory& folder, Cause cause, const Demand& demand) {
  if (deps_.order.tiers().rebalance(folder)) return true;
  const auto choice = victims_.for_room(folder, demand, round_);
  if (choice) carry_out(*choice, folder, cause, demand);
  return choice || (folder.sums().stale > 0 && deps_.regrouper.step());
}

void Evictor::carry_out(const Choice& choice, Directory& folder, Cause cause,
                        const Demand& demand) {
  Item& item = *choice.item;
  if (is_in_doubt(item) && deps_.regrouper.step()) return;
  switch (choice.action) {
    case Choice::Action::kEvict:
      if (cause != Cause::kAge) deps_.order.tiers().evicting(folder, item);
      return evict(item, {cause, demand.by ? path_of(*demand.by) : ""});
    case Choice::Action::kPassOver:
      return deps_.order.pass_over(item);
    case Choice::Action::kRenew:
      deps_.dependencies.renew(item);
      return begin_round();  // it now stands behind those that were passed over
    case Choice::Action::kSpare:
      return deps_.table.spare(item);
    case Choice::Action::kRecall:
      return deps_.spared.recall(item);
    case Choice::Action::kSplit:
      return deps_.inference.losing(*as_directory(item), cause);
  }
}

// Removes the longest unused beneath `folder`. Those that may not go move to the end of the list of
// the merely empty, so that the next search begins with others.
bool Evictor::prune(const Directory& folder, Pruning which) {
  constexpr std::size_t kMostLooks = 16384;
  EmptyDirectories& directories = deps_.tree.empty_directories();
  for (const auto emptiness : {kEmptiedByEviction, kEmpty}) {
    EmptyDirectories::List& list = directories.list(emptiness);
    for (std::size_t looks = std::min(list.size(), kMostLooks); looks > 0; --looks) {
      Directory& oldest = list.front();
      if (is_beneath(oldest.item, folder) && may_remove_empty(oldest.node()) &&
          (which == Pruning::kEvenSetUp || !is_set_up(oldest))) {
        if (!is_in_doubt(oldest.item) || !deps_.regrouper.step())
          deps_.remover.remove_empty(oldest.node());
        return true;
      }
      directories.set(oldest, is_beneath(oldest.item, folder) ? kEmpty : emptiness);
    }
    if (which == Pruning::kEmptied) break;
  }
  return false;
}

}  // namespace lrufs::cache
