#include "fs/cache/entry/probation_index.h"

namespace lrufs::cache {

policy::Usage ProbationIndex::usage_in(const Container& collection) const {
  const auto found = records_.find(&collection);
  return found != records_.end() ? found->second.usage : policy::Usage();
}

Item* ProbationIndex::oldest_main_in(const Container& collection) const {
  Item* item = toward_oldest_main(collection).first;
  while (item != nullptr && !is_entry(*item)) item = toward_oldest_main(*as_container(*item)).first;
  return item;
}

std::pair<Item*, std::uint64_t> ProbationIndex::toward_oldest_main(
    const Container& container) const {
  Item* first = container.order().from({policy::Tier::kMain});
  if (first != nullptr && first->tier() != policy::Tier::kMain) first = nullptr;
  const auto found = records_.find(&container);
  if (found != records_.end() && !found->second.mixed.empty()) {
    const auto& [key, collection] = *found->second.mixed.begin();
    if (first == nullptr || key.first < first->use()) return {collection, key.first};
  }
  return {first, first != nullptr ? std::uint64_t{first->use()} : 0};
}

// A container's order may be in the middle of a change, so its share cannot be worked out again.
ProbationIndex::Share ProbationIndex::entered_on_probation(const Item& item) const {
  const Container* container = as_container(item);
  if (container == nullptr) return present(item);
  const auto found = records_.find(container);
  return found != records_.end() ? found->second.entered : Share();
}

ProbationIndex::Share ProbationIndex::present(const Item& item) const {
  if (!item.is_listed() || item.tier() != policy::Tier::kProbation) return {};
  const Container* container = as_container(item);
  if (container == nullptr || is_entry(item)) return {share_of(item).total};
  const auto [oldest, use] = toward_oldest_main(*container);
  return {usage_in(*container), oldest != nullptr ? std::optional(use) : std::nullopt};
}

void ProbationIndex::enter(Item& item, const Share& before) {
  const Share after = present(item);
  if (const Container* own = as_container(item)) {
    records_[own].entered = after;
    drop_if_empty(*own);
  }
  Record& record = records_[item.container()];
  record.usage += after.usage - before.usage;
  if (before.oldest_main_use != after.oldest_main_use) {
    if (before.oldest_main_use) record.mixed.erase({*before.oldest_main_use, item.number});
    if (after.oldest_main_use) record.mixed[{*after.oldest_main_use, item.number}] = &item;
  }
  drop_if_empty(*item.container());
}

void ProbationIndex::drop_if_empty(const Container& container) {
  const auto found = records_.find(&container);
  const Record& record = found->second;
  if (record.usage.inodes == 0 && record.mixed.empty() && record.entered.is_empty()) {
    records_.erase(found);
  }
}

}  // namespace lrufs::cache
