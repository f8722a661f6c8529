#include "fs/cache/entry/usage.h"

#include <algorithm>

#include "fs/cache/tree/open_file.h"

namespace lrufs::cache {
namespace {

bool is_file_entry(const Node& node) {
  return !node.is_unnamed_file() && (node.is_file() || node.is_symlink());
}

bool is_rule_entry(const Item& item) {
  if (item.is_stem) return true;
  const Directory* directory = as_directory(item);
  return directory != nullptr ? directory->is_group : is_file_entry(*as_node(item));
}

Item* outermost(Item& item, bool (*matches)(const Item&)) {
  if (const Node* node = as_node(item); node != nullptr && node->is_unnamed_file()) return nullptr;
  Item* found = nullptr;
  for (Item* at = &item; at != nullptr; at = above(*at)) {
    if (matches(*at)) found = at;
  }
  return found;
}

// An open file without a name has bytes that count, but is no entry.
Sums share_of_file(const Node& node) {
  Sums share;
  if (node.evicted && node.open_file() == nullptr) return share;
  share.total = {node.bytes(), is_file_entry(node) ? 1U : 0U,
                 std::max<std::uint32_t>(node.link_count, 1)};
  share.open = node.in_use > 0 ? 1 : 0;
  share.kept = node.pinned || (node.kept && !node.is_tag) ? 1 : 0;
  share.linked = node.link_count > 1 ? 1 : 0;
  if (share.open > 0 || is_kept(node) || !is_file_entry(node)) share.held = share.total;
  if (const OpenFile* file = node.open_file()) {
    if (file->never_counted) share.uncounted = share.total;
    share.uncounted.bytes = node.bytes() - file->counted_bytes;
  }
  return share;
}

// A group's directory is counted from the start, and a stem once one of its files is.
Sums as_one_entry(Sums share) {
  const bool is_uncounted = share.uncounted.inodes == share.total.inodes;
  share.total.entries = share.total.inodes > 0 ? 1 : 0;
  share.uncounted =
      is_uncounted ? policy::Usage{share.uncounted.bytes, share.total.entries, share.total.inodes}
                   : policy::Usage{share.uncounted.bytes};
  share.held = share.open > 0 || share.kept > 0 ? share.total : policy::Usage{};
  return share;
}

// An empty directory can be removed, and so can one that eviction would empty.
Sums with_directory(const Node& node) {
  Sums share = node.directory().sums;
  const bool kept = node.pinned || node.kept;
  share.open += node.in_use > 0 ? 1 : 0;
  share.kept += kept ? 1 : 0;
  ++share.total.inodes;
  if (node.in_use > 0 || kept || share.held.inodes > 0) ++share.held.inodes;
  return share;
}

}  // namespace

bool is_whole(const Directory& directory) {
  if (directory.in_group || directory.is_split || directory.node().kept) return false;
  return directory.has_marker || directory.kind == FolderKind::kRenamedIntoPlace ||
         (directory.kind == FolderKind::kFilledAtOnce && directory.writers == 0);
}

bool is_entry(const Item& item) {
  if (is_rule_entry(item)) return true;
  const Directory* directory = as_directory(item);
  return directory != nullptr && directory->sums.total.entries > 0 && is_whole(*directory);
}

Directory* folder_of(const Item& item) {
  const Item* outer = above(item);
  if (outer != nullptr && outer->is_stem) outer = above(*outer);
  return outer != nullptr ? as_directory(*outer) : nullptr;
}

Item* entry_of(Item& item) {
  return outermost(item, is_entry);
}

Item* rule_entry_of(Item& item) {
  return outermost(item, is_rule_entry);
}

Item* value_around(Directory& folder) {
  return outermost(folder.item, [](const Item& item) {
    return as_directory(item)->is_group || is_whole(*as_directory(item));
  });
}

bool is_kept(const Item& item) {
  if (item.is_stem) return as_container(item)->sums.kept > 0;
  const Node& node = *as_node(item);
  if (node.pinned || !node.is_directory()) return node.pinned || node.kept;
  return node.directory().is_group && (node.kept || node.directory().sums.kept > 0);
}

bool is_beneath_pin(const Item& item) {
  for (const Item* at = above(item); at != nullptr; at = above(*at)) {
    if (!at->is_stem && as_node(*at)->pinned) return true;
  }
  return false;
}

bool is_in_use(const Item& item) {
  const Container* container = as_container(item);
  return (container != nullptr && container->sums.open > 0) ||
         (!item.is_stem && as_node(item)->in_use > 0);
}

// A whole folder with kept files is evicted where it stands. They stay, and so do its directories
// until they are empty.
bool is_evicted(const Node& node) {
  if (!EvictingFlag::is_any_set()) return node.evicted;
  bool stays = node.is_directory();
  for (const Item* at = &node; at != nullptr; at = above(*at)) {
    if (at->evicted) return true;
    const Container* container = as_container(*at);
    if (container != nullptr && container->evicting) return !stays;
    stays = stays || is_kept(*at);
  }
  return false;
}

Sums share_of(const Item& item) {
  const Container* container = as_container(item);
  if (container == nullptr) return share_of_file(*as_node(item));
  Sums share = item.is_stem ? container->sums : with_directory(*as_node(item));
  if (container->evicting) {
    share.total = share.held;
  } else if (is_rule_entry(item)) {
    share = as_one_entry(share);
  } else if (as_node(item)->pinned || (share.open > 0 && is_entry(item))) {
    share.held = share.total;
  } else if (share.kept == 0 && is_entry(item)) {
    share.held = {};
  }
  return share;
}

std::uint64_t last_use_of(const Item& item) {
  const Container* container = as_container(item);
  return container != nullptr ? container->last_use : item.use;
}

Node& node_for(Item& item) {
  return *as_node(item.is_stem ? *as_container(item)->order.last() : item);
}

}  // namespace lrufs::cache
