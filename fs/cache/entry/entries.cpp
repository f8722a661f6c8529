#include "fs/cache/entry/entries.h"

namespace lrufs::cache {
namespace {

using policy::Tier;

Sums share_of_name(const Link& link) {
  return {.kept_names = link.has(Link::kKept) && !link.has(Link::kTag) ? 1U : 0U,
          .linked_names = link.has(Link::kLinked) ? 1U : 0U,
          .parting_names = link.has(Link::kParting) ? 1U : 0U};
}

// An entry has a tier of its own. A collection has that of its latest item, in case it becomes one.
// What was stored of either holds unless an item was used later.
bool takes_tier_of(const Container& container, const Item& item) {
  if (container.phase() == Container::Phase::kLoading || container.last_use() == 0) {
    return last_use_of(item) > container.last_use();
  }
  return last_use_of(item) >= container.last_use() && !is_entry(container.item);
}

}  // namespace

void Entries::set_traits(Link& link, unsigned traits) {
  const Sums before = share_of_name(link);
  link.traits_ = traits & 0x1ffU;
  const Sums after = share_of_name(link);
  Directory& folder = link.parent->directory();
  if (after != before) update(folder.item, [&] { folder.sums_.replace(before, after); });
}

void Entries::set_use(Item& item, std::uint64_t use, Timestamp when) {
  update(item, [&] {
    if (Container* container = as_container(item)) {
      container->last_use_ = use;
    } else {
      item.use_ = use & Item::kLastUse;
    }
    item.used_at_ = when;
  });
}

void Entries::set_probation(Item& item, bool on_probation) {
  update(item, [&] { item.on_probation_ = on_probation; });
}

void Entries::set_spared(Item& item, bool spared) {
  update(item, [&] { item.spared_ = spared; });
}

void Entries::set_phase(Container& container, Container::Phase phase) {
  const bool was_loading = is_loading(container.item);
  update(container.item, [&] { container.phase_ = phase; });
  if (was_loading) enter(container.item);
}

void Entries::move(Item& item, Container* container) {
  Container* former = item.container_;
  if (former == container) return;
  if (former != nullptr) {
    update(former->item, [&] {
      const State before = state_of(item);
      former->sums_.replace(before.share, {});
      set_listed(*former, item, false);
      probation_.replace(item, before.probation);
    });
  }
  item.container_ = container;
  if (container != nullptr && !is_loading(item)) enter(item);
}

policy::Budget Entries::budget() const {
  const Sums& sums = root_.sums_;
  return {limits_, sums.total, root_.node().facts->pinned ? sums.total : sums.held, sums.uncounted};
}

bool Entries::is_loading(const Item& item) {
  const Container* container = as_container(item);
  return container != nullptr && container->phase_ == Container::Phase::kLoading;
}

// Sets the item's rank, and gives whether it belongs in its container's order. A collection ranks
// as its next victim does, and an entry by its last use.
bool Entries::set_rank(Item& item) {
  const Container* container = as_container(item);
  const Item* first = container != nullptr ? container->order_.first() : nullptr;
  const bool entry = is_entry(item);
  if (entry) {
    item.use_ = last_use_of(item) & Item::kLastUse;
    // The files of a stem stay in order of use, since the latest stands for it.
    item.tier_ = item.on_probation_ && !above(item)->is_stem_ ? Tier::kProbation : Tier::kMain;
    if (first != nullptr && first->tier_ == Tier::kKept && container->sums_.kept > 0) {
      item.tier_ = Tier::kKept;
    }
  } else if (first != nullptr) {
    item.use_ = first->use_;
    item.tier_ = first->tier_;
  }
  if (item.spared_ && item.tier_ < Tier::kSpared) item.tier_ = Tier::kSpared;
  if (is_kept(item)) item.tier_ = Tier::kKept;
  return (entry || first != nullptr) && (container == nullptr || !container->is_leaving());
}

void Entries::set_listed(Container& container, Item& item, bool listed) {
  if (item.listed_ == listed) return;
  item.listed_ = listed;
  if (listed) {
    container.order_.insert(item);
  } else {
    container.order_.erase(item);
  }
}

void Entries::take_later_use(Container& container, const Item& item) {
  if (container.item.on_probation_ != item.on_probation_ && takes_tier_of(container, item)) {
    container.item.on_probation_ = item.on_probation_;
  }
  if (last_use_of(item) <= container.last_use_) return;
  container.last_use_ = last_use_of(item);
  container.item.used_at_ = item.used_at_;
}

void Entries::enter(Item& item) {
  Container& container = *item.container_;
  update(container.item, [&] {
    container.sums_.replace({}, share_of(item));
    set_listed(container, item, set_rank(item));
    probation_.replace(item, {});
    take_later_use(container, item);
  });
}

void Entries::index_quota(const Item& item) {
  Directory* folder = as_directory(item);
  if (folder == nullptr || (quotas_.empty() && !folder->facts->has_quota())) return;
  const auto set = [&](Folders& folders, bool is_in) {
    is_in ? void(folders.try_emplace(item.number, folder)) : void(folders.erase(item.number));
  };
  set(quotas_, folder->facts->has_quota());
  set(full_quotas_, folder->sums_.total.bytes > folder->facts->quota);
}

void Entries::propagate(Item& changed, State before) {
  for (Item* item = &changed; item->container_ != nullptr && !is_loading(*item);
       item = above(*item)) {
    Container& container = *item->container_;
    const bool listed = set_rank(*item);
    const Sums share = share_of(*item);
    const bool has_moved = item->rank() != before.rank;
    if (!has_moved && listed == item->listed_ && share == before.share &&
        last_use_of(*item) <= container.last_use_ && item->tier_ != Tier::kProbation) {
      return;
    }
    const State of_container = container.item.container_ ? state_of(container.item) : State();
    if (has_moved) set_listed(container, *item, false);
    set_listed(container, *item, listed);
    container.sums_.replace(before.share, share);
    if (share.total.bytes != before.share.total.bytes) index_quota(container.item);
    probation_.replace(*item, before.probation);
    take_later_use(container, *item);
    before = of_container;
  }
}

}  // namespace lrufs::cache
