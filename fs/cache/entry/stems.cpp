#include "fs/cache/entry/stems.h"

#include <algorithm>

#include "fs/cache/tree/directory.h"

namespace lrufs::cache {

Entry* Stems::find(const Key& key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : found->second.front()->entry;
}

std::span<Node* const> Stems::members(const Entry& entry) const {
  const Members& members = by_entry_.at(&entry)->second;
  return {members.data(), members.size()};
}

void Stems::add(Node& node, Key key) {
  auto& stem = *by_key_.try_emplace(std::move(key)).first;
  Members& members = stem.second;
  if (!members.empty()) {
    ledger_.join(node, *members.front()->entry);
  } else {
    const bool stands_alone = node.entry != nullptr && node.entry->kind != EntryKind::kGroup &&
                              node.entry->inodes == node.booked_inodes;
    if (!stands_alone) ledger_.found(node, EntryKind::kStem, Entry::Standing::kInLine);
    node.entry->kind = EntryKind::kStem;
    by_entry_.emplace(node.entry, &stem);
    if (stem.first.stem.rule == policy::kSidecarStem) {
      ++stem.first.directory->directory().sidecar_stems;
    }
  }
  members.push_back(&node);
  if (node.kept || members.size() == 1) review_standing(*node.entry);
}

void Stems::drop(Node& node) {
  Entry& entry = *node.entry;
  auto& [key, members] = *by_entry_.at(&entry);
  members.erase(std::find(members.rbegin(), members.rend(), &node).base() - 1);
  if (members.empty()) {
    if (key.stem.rule == policy::kSidecarStem) --key.directory->directory().sidecar_stems;
    by_entry_.erase(&entry);
    by_key_.erase(by_key_.find(key));
    return;
  }
  if (entry.anchor == &node) ledger_.set_anchor(entry, *members.front());
  if (entry.standing == Entry::Standing::kKept) review_standing(entry);
}

void Stems::review_standing(Entry& entry) {
  const bool kept = std::ranges::any_of(members(entry), [](Node* node) { return node->kept; });
  ledger_.set_standing(entry, kept ? Entry::Standing::kKept : Entry::Standing::kInLine);
}

}  // namespace lrufs::cache
