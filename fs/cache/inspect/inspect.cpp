#include "fs/cache/inspect/inspect.h"

#include <algorithm>

#include "fs/cache/evict/protection.h"
#include "fs/util/slice.h"

namespace lrufs::cache {
namespace {

EntryKind entry_kind_of(const Item& entry) {
  if (entry.is_stem()) return EntryKind::kStem;
  if (const Directory* folder = as_directory(entry)) {
    return folder->role().is_group ? EntryKind::kGroup : EntryKind::kFolder;
  }
  return as_node(entry)->is_symlink() ? EntryKind::kSymlink : EntryKind::kFile;
}

}  // namespace

Item* EntryWalk::step() {
  if (!std::exchange(has_begun_, true)) parts_->backlog.catch_up();
  if (parts_->backlog.settle()) return nullptr;
  if (const Node* top = sweep_ ? nullptr : parts_->tree.find(top_)) sweep_.emplace(*top);
  is_done_ = !sweep_ || sweep_->is_done();
  return is_done_ ? nullptr : sweep_->step(parts_->tree);
}

EntryInfo info_of(Item& entry) {
  const policy::Usage total = share_of(entry).total;
  EntryInfo info{.path = path_of(node_for(entry)),
                 .kind = entry_kind_of(entry),
                 .size = total.bytes,
                 .inodes = total.inodes,
                 .last_used = entry.used_at(),
                 .open = is_in_use(entry),
                 .kept = is_protected(entry, Cause::kCleared)};
  if (info.kind == EntryKind::kFolder) info.folder = kind_of(*as_directory(entry));
  return info;
}

std::optional<std::vector<EntryInfo>> next_entries(EntryWalk& walk, const Access& access) {
  if (walk.is_done()) return std::nullopt;
  std::vector<EntryInfo> slice;
  run_slice([&] {
    Item* entry = walk.step();
    if (entry == nullptr) return !walk.is_done();
    if (!access.is_restricted()) {
      slice.push_back(info_of(*entry));
    } else if (auto name = access.name_of(node_for(*entry))) {
      slice.emplace_back(info_of(*entry)).path = std::move(*name);
    }
    return true;
  });
  return slice;
}

}  // namespace lrufs::cache
