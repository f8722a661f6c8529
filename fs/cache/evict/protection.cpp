#include "fs/cache/evict/protection.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <vector>

namespace lrufs::cache {
namespace {

// What a directory means for the names beneath it. Of those on a path, the greatest holds.
enum class Hold { kNone, kNeeded, kEvicted };

Hold hold_of(const Node& directory) {
  if (directory.facts->evicted) return Hold::kEvicted;
  const Directory& folder = directory.directory();
  return directory.facts->pinned || (is_value(folder) && !folder.is_leaving()) ? Hold::kNeeded
                                                                               : Hold::kNone;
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
  return cause != Cause::kDamaged && (entry.tier() == policy::Tier::kKept || is_beneath_pin(entry));
}

Link* first_needed_name(const Node& file) {
  PathHolds holds;
  for (Link* link = file.links->next; link != nullptr; link = link->next) {
    const Hold hold = holds.of(*link->parent);
    const bool is_needed_itself = link->has(Link::kKept) || link->has(Link::kInStem);
    if (hold == Hold::kNeeded || (hold == Hold::kNone && is_needed_itself)) return link;
  }
  return nullptr;
}

bool leaves_something(const Directory& folder) {
  return !folder.role().is_group && (folder.sums().kept > 0 || folder.sums().kept_names > 0 ||
                                     folder.facts->kind == FolderKind::kSetUp);
}

// What is open there has come since the folder was evicted.
bool may_remove_from_folder(const Link& link) {
  const Node& node = *link.node;
  if (node.is_directory()) return !is_kept(node);
  if (&link != node.links) return !link.has(Link::kKept) || link.has(Link::kTag);
  if (is_in_use(node)) return false;
  if (above(node)->is_stem()) return !is_kept(*above(node));
  return !is_kept(node) ||
         (node.facts->is_tag && !node.facts->pinned && link.parent->directory().sums().kept == 0);
}

bool may_remove_empty(Node& directory) {
  return !is_in_use(directory) && !directory.directory().role().kept && !directory.facts->pinned &&
         !is_beneath_pin(directory) && entry_of(directory) == nullptr && !is_evicted(directory) &&
         !is_in_leaving_entry(directory);
}

}  // namespace lrufs::cache
