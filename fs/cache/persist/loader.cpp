#include "fs/cache/persist/loader.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace lrufs::cache {

Result<> Loader::read() {
  directories_.emplace(store::kRootInode, &parts_.tree.root());
  auto loaded = parts_.store.load([this](const store::InodeRecord& record) { add(record); });
  parts_.ledger.line_up();
  return loaded;
}

void Loader::recover() {
  index_names();
  drop_unreachable();
  for (const NodeRef& node : nameless_) {
    parts_.journal.changed(*node);
    parts_.tree.collect(*node);
  }
  parts_.grouper.place(parts_.tree.root());

  std::ranges::sort(emptied_, {}, [](const auto& item) { return item.first; });
  for (const auto& [when, node] : emptied_) {
    const bool is_plain = node->links != nullptr && node->entry == nullptr && !node->kept;
    if (is_plain && node->directory().children.empty()) parts_.tree.mark_emptied(*node, when);
  }
  for (const NodeRef& node : unfinished_) {
    if (node->has_name()) parts_.evictor.lose(*node, Cause::kLost);
  }
  if (parts_.store.settings().contains(store::kRecordsLostSetting)) doom_entries_of_several();
  if (!unfinished_.empty()) spdlog::info("removed {} unfinished files", unfinished_.size());
  if (!parts_.tree.root().stored) parts_.journal.changed(parts_.tree.root());
}

void Loader::add(const store::InodeRecord& record) {
  const bool is_directory = S_ISDIR(record.attributes.mode);
  const NodeRef node = is_directory ? NodeRef(&directory(record.number))
                                    : Node::make(record.number, record.attributes, record.target);
  node->attributes = record.attributes;
  node->folder = &parts_.tree.root();
  node->stored = true;
  node->pinned = record.pinned;
  node->has_contents = node->is_file();
  if (node->is_root()) return;

  for (const store::Name& name : record.names) {
    if (is_directory && node->has_name()) break;
    parts_.tree.restore(directory(name.parent), name.name, *node);
  }
  if (!node->has_name()) {
    nameless_.push_back(node);
    return;
  }
  if (record.unfinished) unfinished_.push_back(node);
  if (node->is_file() || node->is_symlink()) {
    const EntryKind kind = node->is_file() ? EntryKind::kFile : EntryKind::kSymlink;
    parts_.ledger.restore(*node, kind, record.use, record.used_at);
  } else if (is_directory && record.use != 0) {
    parts_.ledger.restore(*node, EntryKind::kGroup, record.use, record.used_at);
  } else if (is_directory && record.used_at != 0) {
    emptied_.emplace_back(record.used_at, node);
  }
}

// A directory can be named as a parent before its own record comes, or without having one.
Node& Loader::directory(InodeNumber number) {
  NodeRef& node = directories_[number];
  if (!node) node = Node::make(number, {.mode = S_IFDIR});
  return *node;
}

// After a repair that lost records, nothing tells which of these is short of a file.
void Loader::doom_entries_of_several() {
  for (Ledger::Line* line : {&parts_.ledger.line(), &parts_.ledger.kept()}) {
    for (Entry* entry = line->oldest(); entry != nullptr; entry = line->after(*entry)) {
      if (entry->kind == EntryKind::kGroup || entry->kind == EntryKind::kStem) {
        parts_.ledger.doom(*entry, Cause::kDamaged);
      }
    }
  }
}

// Only a damaged store has a name twice. The first file keeps it.
void Loader::index_names() {
  for (const auto& [number, directory] : directories_) {
    for (Link* repeated : directory->directory().children.index()) {
      const NodeRef node = parts_.tree.remove(*repeated);
      if (!node->has_name()) parts_.ledger.leave(*node);
    }
  }
}

// What is left of groups that were evicted just before a crash.
void Loader::drop_unreachable() {
  absl::flat_hash_map<const Node*, std::vector<const Node*>> subdirectories;
  for (const auto& [number, node] : directories_) {
    if (node->links != nullptr) subdirectories[node->links->parent].push_back(node.get());
  }
  std::vector<const Node*> reached{&parts_.tree.root()};
  while (!reached.empty()) {
    const Node* node = reached.back();
    reached.pop_back();
    directories_.erase(node->number);
    if (const auto found = subdirectories.find(node); found != subdirectories.end()) {
      reached.insert(reached.end(), found->second.begin(), found->second.end());
    }
  }

  std::vector<NodeRef> orphans;
  for (const auto& [number, node] : directories_) {
    const Children& children = node->directory().children;
    while (!children.empty()) orphans.push_back(parts_.tree.remove(children.newest()));
  }
  for (const NodeRef& node : orphans) {
    if (!node->has_name()) parts_.ledger.leave(*node);
  }
}

}  // namespace lrufs::cache
