#include "fs/cache/entry/spared.h"

namespace lrufs::cache {

void Spared::add(Item& item, std::optional<pid_t> owner) {
  const Filing filing = filings_[item.number] = {item.use(), owner.value_or(kAnyone)};
  for (const pid_t key : {filing.owner, kAnyone}) by_owner_[{key, filing.use, item.number}] = &item;
  entries_.set_spared(item, true);
}

void Spared::recall(Item& item) {
  if (!item.is_spared()) return;
  const Filing filing = filings_.extract(item.number).mapped();
  for (const pid_t key : {filing.owner, kAnyone}) by_owner_.erase({key, filing.use, item.number});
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
