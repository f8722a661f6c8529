#include "fs/cache/entry/entries.h"

namespace lrufs::cache {
namespace {

using policy::Tier;

// Sets the item's rank, and gives whether it belongs in its container's order. A collection ranks
// as its next victim does, and an entry by its last use.
bool set_rank(Item& item) {
  const Container* container = as_container(item);
  const Item* first = container != nullptr ? container->order.first() : nullptr;
  const bool entry = is_entry(item);
  if (entry) {
    item.use = last_use_of(item) & Item::kLastUse;
    // The files of a stem stay in order of use, since the latest stands for it.
    item.tier = item.on_probation && !above(item)->is_stem ? Tier::kProbation : Tier::kMain;
    if (first != nullptr && first->tier == Tier::kKept && container->sums.kept > 0) {
      item.tier = Tier::kKept;
    }
  } else if (first != nullptr) {
    item.use = first->use;
    item.tier = first->tier;
  }
  if (is_kept(item)) item.tier = Tier::kKept;
  return (entry || first != nullptr) && (container == nullptr || !container->evicting);
}

void set_listed(Container& container, Item& item, bool listed) {
  if (item.listed == listed) return;
  item.listed = listed;
  if (listed) {
    container.order.insert(item);
  } else {
    container.order.erase(item);
  }
}

bool is_loading(const Item& item) {
  const Container* container = as_container(item);
  return container != nullptr && container->is_loading;
}

// An entry has a tier of its own. A collection has that of its latest item, in case it becomes one.
// What was stored of either holds unless an item was used later.
bool takes_tier_of(const Container& container, const Item& item) {
  if (container.is_loading || container.last_use == 0)
    return last_use_of(item) > container.last_use;
  return last_use_of(item) >= container.last_use && !is_entry(container.item);
}

void take_later_use(Container& container, const Item& item) {
  if (container.item.on_probation != item.on_probation && takes_tier_of(container, item)) {
    container.item.on_probation = item.on_probation;
  }
  if (last_use_of(item) <= container.last_use) return;
  container.last_use = last_use_of(item);
  container.item.used_at = item.used_at;
}

}  // namespace

void Entries::move(Item& item, Container* container) {
  Container* former = item.container;
  if (former == container) return;
  if (former != nullptr) {
    update(former->item, [&] {
      const State before = state_of(item);
      former->sums.replace(before.share, {});
      set_listed(*former, item, false);
      probation_.replace(item, before.probation);
    });
  }
  item.container = container;
  if (container != nullptr && !is_loading(item)) enter(item);
}

void Entries::end_loading(Directory& directory) {
  directory.is_loading = false;
  enter(directory.item);
  note_change_in(directory.item);
}

void Entries::enter(Item& item) {
  Container& container = *item.container;
  update(container.item, [&] {
    container.sums.replace({}, share_of(item));
    set_listed(container, item, set_rank(item));
    probation_.replace(item, {});
    take_later_use(container, item);
  });
}

void Entries::note_change_in(Item& item) {
  Directory* folder = as_directory(item);
  if (folder == nullptr || !folder->has_quota || folder->quota_in_doubt) return;
  folder->quota_in_doubt = true;
  quotas_in_doubt_.emplace_back(&folder->node());
}

policy::Budget Entries::budget() const {
  const Sums& sums = root_.sums;
  return {limits_, sums.total, root_.node().pinned ? sums.total : sums.held, sums.uncounted};
}

void Entries::propagate(Item& changed, State before) {
  for (Item* item = &changed; item->container != nullptr && !is_loading(*item);
       item = above(*item)) {
    note_change_in(*item);
    Container& container = *item->container;
    const bool listed = set_rank(*item);
    const Sums share = share_of(*item);
    const bool has_moved = item->rank() != before.rank;
    if (!has_moved && listed == item->listed && share == before.share &&
        last_use_of(*item) <= container.last_use && item->tier != Tier::kProbation) {
      return;
    }
    const State of_container = state_of(container.item);
    if (has_moved) set_listed(container, *item, false);
    set_listed(container, *item, listed);
    container.sums.replace(before.share, share);
    probation_.replace(*item, before.probation);
    take_later_use(container, *item);
    before = of_container;
  }
}

}  // namespace lrufs::cache
