#include "fs/cache/entry/accounts.h"

namespace lrufs::cache {

void Accounts::review(Directory& folder, std::uint64_t rule_quota) {
  const Directory* parent = folder.parent();
  const bool is_top = parent->node().is_root();
  if (is_top || rule_quota != policy::kUnlimited || own_quota(folder) != 0) {
    Account& account = open(folder);
    account.rule_quota = rule_quota;
    entries_.update(folder.item, [&] { folder.has_quota = account.quota() != policy::kUnlimited; });
  } else {
    close(folder);
  }
  folder.in_quota = folder.has_quota || parent->in_quota;
}

void Accounts::set_own_quota(Directory& folder, std::uint64_t quota) {
  open(folder).own_quota = quota;
}

std::uint64_t Accounts::own_quota(const Directory& folder) const {
  return folder.has_account ? accounts_.at(folder.item.number).own_quota : 0;
}

void Accounts::close(Directory& folder) {
  if (folder.has_account) accounts_.erase(folder.item.number);
  folder.has_account = folder.has_quota = false;
}

void Accounts::note_place(Node& node, const Container* container) {
  if (node.container != nullptr) unnamed_.erase({node.container->item.number, node.number});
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
  while (folder != nullptr && !folder->has_quota) folder = folder->parent();
  return folder;
}

policy::Limits Accounts::limits_of(const Directory& folder) const {
  if (folder.node().is_root()) return entries_.limits();
  return {.max_size = accounts_.at(folder.item.number).quota(),
          .max_inodes = policy::kUnlimited,
          .max_entry_size = entries_.limits().entry_limit()};
}

// Nothing can be evicted from a folder that is itself in an entry, or beneath a pin.
policy::Budget Accounts::budget_of(Directory& folder) const {
  Node& node = folder.node();
  if (node.is_root()) return entries_.budget();
  const Sums& sums = folder.sums;
  const bool is_held = node.pinned || is_beneath_pin(node) || entry_of(node) != nullptr;
  return {limits_of(folder), sums.total, is_held ? sums.total : sums.held, sums.uncounted};
}

Accounts::Account& Accounts::open(Directory& folder) {
  folder.has_account = true;
  return accounts_.try_emplace(folder.item.number, Account{&folder}).first->second;
}

}  // namespace lrufs::cache
