#include "fs/cache/evict/protection.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <vector>

#include "fs/cache/entry/grouper.h"

namespace lrufs::cache {
namespace {

// What a directory means for the names beneath it. Of those on a path, the greatest holds.
enum class Hold { kNone, kNeeded, kEvicted };

Hold hold_of(const Node& directory) {
  if (directory.evicted) return Hold::kEvicted;
  const Directory& folder = directory.directory();
  const bool is_value = folder.is_group || (is_whole(folder) && !folder.evicting);
  return directory.pinned || is_value ? Hold::kNeeded : Hold::kNone;
}

bool is_needed(const Link& link, Hold of_path) {
  if (of_path != Hold::kNone) return of_path == Hold::kNeeded;
  return (link.claim & (Grouper::kKept | Grouper::kInStem)) != 0;
}

// Gives the holds of many paths, and looks at no directory twice.
class PathHolds {
 public:
  Hold of(const Node& directory) {
    const Node* at = &directory;
    for (; at != nullptr && !known_.contains(at); at = at->parent()) unknown_.push_back(at);
    Hold hold = at != nullptr ? known_.at(at) : Hold::kNone;
    for (; !unknown_.empty(); unknown_.pop_back()) {
      const Node& next = *unknown_.back();
      hold = std::max(hold, hold_of(next));
      if (next.directory().children.size() > 1) known_.emplace(&next, hold);
    }
    return hold;
  }

 private:
  absl::flat_hash_map<const Node*, Hold> known_;  // only where paths can meet
  std::vector<const Node*> unknown_;
};

}  // namespace

bool is_protected(const Item& entry, Cause cause) {
  return cause != Cause::kDamaged && (entry.tier == policy::Tier::kKept || is_beneath_pin(entry));
}

bool may_remove_other_name(const Link& link) {
  Hold hold = Hold::kNone;
  for (const Node* at = link.parent; at != nullptr && hold != Hold::kEvicted; at = at->parent()) {
    hold = std::max(hold, hold_of(*at));
  }
  return !is_needed(link, hold);
}

Link* first_needed_name(const Node& file) {
  PathHolds holds;
  Link* link = file.links->next;
  while (link != nullptr && !is_needed(*link, holds.of(*link->parent))) link = link->next;
  return link;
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
