#include "fs/cache/entry/spared.h"

namespace lrufs::cache {

void Spared::add(Item& item, std::vector<pid_t> owners) {
  owners.push_back(kAnyone);
  for (const pid_t owner : owners) by_owner_[{owner, item.use(), item.number}] = &item;
  filings_[item.number] = {item.use(), std::move(owners)};
  entries_.set_spared(item, true);
}

void Spared::recall(Item& item) {
  if (!item.is_spared()) return;
  const Filing filing = std::move(filings_.extract(item.number).mapped());
  for (const pid_t owner : filing.owners) by_owner_.erase({owner, filing.use, item.number});
  entries_.set_spared(item, false);
}

void Spared::recall_around(Item& item) {
  for (Item* at = &item; at != nullptr && !filings_.empty(); at = above(*at)) recall(*at);
}

Item* Spared::oldest(pid_t owner, absl::FunctionRef<bool(const Item&)> matches) const {
  for (auto next = by_owner_.lower_bound({owner, 0, InodeNumber{}});
       next != by_owner_.end() && std::get<pid_t>(next->first) == owner; ++next) {
    if (matches(*next->second)) return next->second;
  }
  return nullptr;
}

}  // namespace lrufs::cache
