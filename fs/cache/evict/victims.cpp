#include "fs/cache/evict/victims.h"

#include <algorithm>

#include "fs/cache/evict/protection.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

using Action = Choice::Action;
using Visit = ProcessTable::Visit;

// All that was ahead of it in line has had its turn.
bool was_passed_over(const Item& entry, std::uint64_t round) {
  return is_in_use(entry) && last_use_of(entry) > round;
}

// For what can be spared no longer. If it has changed since, so that it cannot leave as it is, the
// line will tell what becomes of it.
Choice give_up(Item& item) {
  const bool is_free = !is_beneath_pin(item) && !is_in_leaving_entry(item);
  const Item* entry = entry_of(item);
  if (is_free && is_being_filled(item) &&
      (entry == &item || (!entry && first_in(*as_container(item))))) {
    return {Action::kSplit, &item};
  }
  const bool may_leave = is_free && entry == &item && may_remove(item, Cause::kSize);
  return {may_leave ? Action::kEvict : Action::kRecall, &item};
}

}  // namespace

std::optional<Choice> Victims::for_room(const Directory& folder, const Demand& demand,
                                        std::uint64_t round) const {
  if (deps_.accounts.budget_of(folder).evictable().entries == 0) return std::nullopt;
  Item* next = deps_.tiers.next_in(folder);
  if (next != nullptr && was_passed_over(*next, round)) next = nullptr;

  const auto is_here = [&](const Item& item) { return is_beneath(item, folder); };
  const pid_t owner = demand.kind == Demand::Kind::kCommand ? Spared::kAnyone : demand.process;
  Item* own = deps_.spared.oldest(owner, is_here);
  if (own != nullptr && (next == nullptr || own->use() < next->use())) {
    return Choice{Action::kRecall, own};
  }
  if (Item* surplus = beyond_half(folder, demand)) return give_up(*surplus);
  if (next != nullptr) {
    const Choice choice = in_its_turn(*next, folder, demand);
    const bool renews = choice.action == Action::kEvict && demand.kind != Demand::Kind::kCommand &&
                        deps_.dependencies.is_awaited(*next);
    return renews ? Choice{Action::kRenew, next} : choice;
  }

  Item* last_resort = demand.kind != Demand::Kind::kDisk ? oldest_held(folder) : nullptr;
  if (last_resort == nullptr) {
    last_resort = deps_.spared.oldest(
        Spared::kAnyone, [&](const Item& item) { return is_being_filled(item) && is_here(item); });
  }
  return last_resort != nullptr ? std::optional(give_up(*last_resort)) : std::nullopt;
}

std::optional<Choice> Victims::for_age(std::uint64_t max_age_ms, std::uint64_t round) const {
  if (deps_.root.node().facts->pinned) return std::nullopt;
  const auto is_old = [&](const Item* entry) {
    return entry != nullptr && is_older(entry->used_at(), max_age_ms);
  };
  if (Item* surplus = beyond_half(deps_.root, {}); is_old(surplus)) return give_up(*surplus);
  Item* oldest = deps_.tiers.oldest_in(deps_.root);
  if (!is_old(oldest) || was_passed_over(*oldest, round)) return std::nullopt;
  return in_its_turn(*oldest, deps_.root, {});
}

Choice Victims::in_its_turn(Item& entry, const Directory& folder, const Demand& demand) const {
  const bool may_split = is_being_filled(entry);
  if (is_in_use(entry) && !may_split) return {Action::kPassOver, &entry};
  Item* protected_folder = nullptr;
  for (Item* at = &entry; at != &folder.item; at = above(*at)) {
    if (is_filled_against(*at, folder, demand)) protected_folder = at;
  }
  if (protected_folder != nullptr) return {Action::kSpare, protected_folder};
  if (may_split) return {Action::kSplit, &entry};
  return {is_held_against(entry, demand) ? Action::kSpare : Action::kEvict, &entry};
}

Item* Victims::beyond_half(const Directory& folder, const Demand& demand) const {
  const policy::Usage& spared = folder.sums().spared;
  if (spared.inodes == 0 || demand.kind == Demand::Kind::kCommand) return nullptr;
  return is_over_half(spared, folder, demand) ? oldest_held(folder) : nullptr;
}

bool Victims::is_over_half(const policy::Usage& usage, const Directory& folder,
                           const Demand& demand) const {
  const policy::Limits limits = deps_.accounts.limits_of(folder);
  return usage.bytes > std::min(limits.max_size, demand.disk_capacity) / 2 ||
         usage.entries > limits.max_entries / 2 || usage.inodes > limits.max_inodes / 2;
}

Item* Victims::oldest_held(const Directory& folder) const {
  return deps_.spared.oldest(Spared::kAnyone, [&](const Item& item) {
    return !is_being_filled(item) && is_beneath(item, folder);
  });
}

bool Victims::is_held_against(const Item& entry, const Demand& demand) const {
  return demand.kind != Demand::Kind::kCommand &&
         std::ranges::any_of(deps_.table.visits_to(entry),
                             [&](const Visit& visit) { return visit.process != demand.process; });
}

// Once spared, a job's first files are the oldest of all only because others have written. Its next
// write would undo the sparing, so they stay until the job itself has taken half of the room.
bool Victims::is_filled_against(const Item& item, const Directory& folder,
                                const Demand& demand) const {
  if (demand.kind == Demand::Kind::kCommand || !is_being_filled(item)) return false;
  return std::ranges::none_of(deps_.table.visits_to(item), [&](const Visit& visit) {
    return visit.fills && visit.process == demand.process &&
           (!visit.was_spared || is_over_half(as_directory(item)->sums().total, folder, demand));
  });
}

}  // namespace lrufs::cache
