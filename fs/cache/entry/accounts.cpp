#include "fs/cache/entry/accounts.h"

#include <filesystem>

namespace lrufs::cache {

Accounts::Accounts(const Entries& entries, Quotas& own_quotas)
    : entries_(entries), own_quotas_(own_quotas) {
  for (const auto& [path, quota] : own_quotas) set_own_quota(path, quota);
}

std::uint64_t Accounts::review(Directory& folder, std::uint64_t rule_quota) {
  const Link& link = *folder.node().links;
  const std::uint64_t quota = own_quota({*link.parent, link.name()}).value_or(rule_quota);
  if (link.parent->is_root() || quota != policy::kUnlimited) {
    open(folder);
  } else {
    close(folder);
  }
  return quota;
}

void Accounts::set_own_quota(const std::string& path, std::uint64_t quota) {
  own_quotas_[path] = quota;
  policy::PathHash hash{};
  for (const std::filesystem::path& name : std::filesystem::path(path)) {
    above_own_quotas_.insert(hash);
    hash = hash_of(hash, name.native());
  }
  own_quota_at_[hash] = quota;
}

std::optional<std::uint64_t> Accounts::own_quota(Place place) const {
  if (own_quota_at_.empty()) return std::nullopt;
  const auto found = own_quota_at_.find(hash_of(place));
  return found != own_quota_at_.end() ? std::optional(found->second) : std::nullopt;
}

void Accounts::close(Directory& folder) {
  if (std::exchange(folder.has_account, false)) accounts_.erase(folder.item.number);
}

void Accounts::note_place(Node& node, const Container* container) {
  if (node.container() != nullptr) unnamed_.erase({node.container()->item.number, node.number});
  if (container != nullptr && node.is_unnamed_file() &&
      container->item.number != store::kRootInode) {
    unnamed_[{container->item.number, node.number}] = &node;
  }
}

Node* Accounts::unnamed_in(const Directory& folder) const {
  const auto found = unnamed_.lower_bound({folder.item.number, InodeNumber{}});
  return found != unnamed_.end() && found->first.first == folder.item.number ? found->second
                                                                             : nullptr;
}

Directory* Accounts::quota_at(Directory* folder) {
  while (folder != nullptr && !folder->facts->has_quota()) folder = folder->parent();
  return folder;
}

policy::Limits Accounts::limits_of(const Directory& folder) const {
  if (folder.node().is_root()) return entries_.limits();
  return {.max_size = folder.facts->quota,
          .max_inodes = policy::kUnlimited,
          .max_entry_size = entries_.limits().entry_limit()};
}

// Nothing can be evicted from a folder that is itself in an entry, or beneath a pin.
policy::Budget Accounts::budget_of(const Directory& folder) const {
  Node& node = folder.node();
  if (node.is_root()) return entries_.budget();
  const Sums& sums = folder.sums();
  const bool is_held = node.facts->pinned || is_beneath_pin(node) || entry_of(node) != nullptr;
  return {limits_of(folder), sums.total, is_held ? sums.total : sums.held, sums.uncounted};
}

// Each round goes into a quota further down, so this ends.
Directory& Accounts::payer_in(Directory& folder, std::uint32_t policy::Usage::* count) const {
  const Item* next = entries_.quotas().empty() ? nullptr : first_in(folder);
  const Directory* of_next = next != nullptr ? quota_at(folder_of(*next)) : nullptr;
  if (of_next == nullptr || !is_beneath(of_next->item, folder)) return folder;
  Directory* largest = nullptr;
  for (const auto& [number, quota] : entries_.quotas()) {
    if (largest != nullptr && quota->sums().total.*count <= largest->sums().total.*count) continue;
    if (is_beneath(quota->item, folder) && budget_of(*quota).evictable().*count > 0)
      largest = quota;
  }
  return largest != nullptr ? payer_in(*largest, count) : folder;
}

Accounts::Account& Accounts::open(Directory& folder) {
  folder.has_account = true;
  return accounts_.try_emplace(folder.item.number, Account{&folder}).first->second;
}

}  // namespace lrufs::cache
