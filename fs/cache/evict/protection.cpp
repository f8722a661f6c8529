#include "fs/cache/evict/protection.h"

#include "fs/cache/entry/grouper.h"

namespace lrufs::cache {

bool is_protected(const Item& entry, Cause cause) {
  return cause != Cause::kDamaged && (entry.tier == policy::Tier::kKept || is_beneath_pin(entry));
}

bool may_remove_other_name(const Link& link) {
  bool is_needed = (link.claim & (Grouper::kKept | Grouper::kInStem)) != 0;
  for (const Node* at = link.parent; at != nullptr; at = at->parent()) {
    if (at->evicted) return true;
    const Directory& folder = at->directory();
    is_needed =
        is_needed || at->pinned || folder.is_group || (is_whole(folder) && !folder.evicting);
  }
  return !is_needed;
}

bool may_remove_from_folder(const Link& link) {
  const Node& node = *link.node;
  if (node.is_directory()) return !is_kept(node);
  if (&link != node.links) return (link.claim & Grouper::kKept) == 0;
  if (node.container->item.is_stem) return !is_kept(node.container->item);
  return !is_kept(node) || (node.is_tag && link.parent->directory().sums.kept == 0);
}

bool may_remove_empty(Node& directory) {
  return !is_in_use(directory) && !directory.kept && !directory.pinned &&
         !is_beneath_pin(directory) && entry_of(directory) == nullptr && !is_evicted(directory);
}

}  // namespace lrufs::cache
