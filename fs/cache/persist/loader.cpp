#include "fs/cache/persist/loader.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "fs/util/clock.h"

namespace lrufs::cache {

Result<> Loader::read(Spared spared) {
  spared_ = std::move(spared);
  folders_[store::kRootInode].node = &deps_.tree.root();
  auto loaded = deps_.store.load([this](const store::InodeRecord& record) { add(record); });
  if (!loaded) return loaded;
  const std::vector<Directory*> directories = place_directories();
  drop_unreachable();
  place_files(directories);
  for (std::size_t index = directories.size() - 1; index > 0; --index) {
    deps_.entries.set_phase(*directories[index], Container::Phase::kLive);
  }

  using enum Directory::Emptiness;
  std::ranges::sort(emptied_, {}, [](const auto& item) { return item.first; });
  for (const auto& [when, node] : std::exchange(emptied_, {})) {
    if (node->directory().emptiness != kEmpty) continue;
    deps_.tree.empty_directories().set(node->directory(), kEmptiedByEviction);
  }
  if (!deps_.tree.root().stored) deps_.dirty.note_change(deps_.tree.root());
  return {};
}

NodeSet Loader::unfinished() const {
  NodeSet numbers;
  for (const auto& [node, cause] : unfinished_) numbers.insert(node->number);
  return numbers;
}

void Loader::recover() {
  for (const auto& [node, cause] : unfinished_) {
    if (node->has_name()) deps_.evictor.lose(*node, cause);
  }
  if (!unfinished_.empty()) spdlog::info("removed {} unfinished files", unfinished_.size());
  if (deps_.store.settings().contains(store::kRecordsLostSetting)) mark_entries_of_several();
}

// Only a damaged store has a name twice. The first file keeps it.
void Loader::add(const store::InodeRecord& record) {
  const bool is_directory = S_ISDIR(record.attributes.mode);
  const NodeRef node = is_directory ? folder(record.number).node : Node::make(record.number, {});
  node->metadata = metadata_of(record.attributes);
  node->stored = true;
  node->has_contents = node->is_file();
  node->has_attachment = record.has_attachment;
  node->pin_needs_quota = record.pin_needs_quota;
  if (node->is_file()) deps_.tree.holes().restore(record.number, record.target);
  if (is_directory) deps_.tree.folder_acls().set(record.number, record.target);
  std::uint16_t names = 0;
  for (const store::Name& name : record.names) {
    if (is_directory && node->has_name()) break;
    if (deps_.tree.restore({*folder(name.parent).node, name.name}, *node)) ++names;
  }
  deps_.entries.edit(*node, [&](NodeFacts& facts) {
    facts.size = record.attributes.size;
    facts.pinned = record.pinned;
    facts.names = names;
  });
  if (node->is_root()) return;
  if (node->facts->names != record.names.size() || !node->has_name())
    deps_.dirty.note_change(*node);
  const bool is_cut_short =
      record.unfinished && (record.damaged || !spared_.unfinished.contains(record.number));
  if (!node->has_name() && (is_cut_short || !spared_.unlinked.contains(record.number))) {
    return deps_.tree.collect(*node);
  }

  if (node->is_symlink() && !record.has_attachment) deps_.tree.set_target(*node, record.target);
  if (!node->has_name()) return deps_.tree.index(*node);
  if (is_cut_short) unfinished_.emplace_back(node, record.damaged ? Cause::kDamaged : Cause::kLost);
  deps_.order.restore(*node, record);
  if (is_directory) add_folder(record, folder(record.number));
}

// Without inference nothing notices additions, so what was known of a folder would go stale.
void Loader::add_folder(const store::InodeRecord& record, Folder& folder) {
  Directory& directory = folder.node->directory();
  folder.quota = record.quota;
  if (record.use == 0 && record.used_at != 0) emptied_.emplace_back(record.used_at, folder.node);
  if (record.folder_kind == 0) return;
  if (!deps_.inference.is_on()) return deps_.dirty.note_change(*folder.node);
  if (record.folder_kind >= static_cast<std::uint64_t>(FolderKind::kBeingFilled)) return;
  deps_.entries.edit(directory, [&](FolderFacts& facts) {
    facts.kind = static_cast<FolderKind>(record.folder_kind);
    facts.added_at = static_cast<Timestamp>(record.added_at) * kMillisecond;
    facts.growth = {
        record.first_bytes,
        record.later_bytes,
        record.later_goes,
        {static_cast<std::int64_t>(record.go_names), static_cast<std::int64_t>(record.go_bytes)}};
  });
  if (is_older(directory.facts->added_at, policy::kQuietMs)) return;
  folder.writer = static_cast<pid_t>(record.writer);
}

// A directory can be named as a parent before its own record comes, or without having one.
Loader::Folder& Loader::folder(InodeNumber number) {
  Folder& found = folders_[number];
  if (!found.node) found.node = Node::make(number, {.mode = S_IFDIR});
  return found;
}

// Gives them, from the root down. Only those that the root does not lead to stay in `folders_`.
std::vector<Directory*> Loader::place_directories() {
  std::vector<Directory*> reached{&deps_.tree.root().directory()};
  folders_.erase(store::kRootInode);
  for (std::size_t index = 0; index < reached.size(); ++index) {
    if (reached[index]->subdirectories == 0) continue;
    for (Link* link : reached[index]->children) {
      if (!link->node->is_directory()) continue;
      Directory& directory = link->node->directory();
      const Folder saved = std::move(folders_.extract(link->node->number).mapped());
      if (saved.quota != 0) {  // format 2 had it in the record
        if (!deps_.accounts.own_quota({*link->parent, link->name()})) {
          deps_.accounts.set_own_quota(path_of(*link->node), saved.quota);
        }
        deps_.dirty.note_change(*link->node);
      }
      deps_.entries.set_phase(directory, Container::Phase::kLoading);
      deps_.grouper.place_directory(*link);
      reached.push_back(&directory);
      const bool is_unseen = saved.writer < 0;
      if (is_unseen || (saved.writer != 0 &&
                        deps_.processes.has_run_since(saved.writer, directory.facts->added_at))) {
        deps_.inference.restore_filler(directory, saved.writer);
      }
    }
  }
  return reached;
}

// What is left of entries that were evicted just before a crash.
void Loader::drop_unreachable() {
  for (const auto& [number, unreachable] : folders_) {
    const auto& children = unreachable.node->directory().children;
    while (!children.empty()) {
      Link& link = **children.rbegin();
      deps_.entries.edit(*link.node, [](NodeFacts& facts) { --facts.names; });
      deps_.tree.remove(link);
    }
  }
  folders_ = {};
}

// A file's first name is placed before its others, so that it stays its home.
void Loader::place_files(const std::vector<Directory*>& directories) {
  std::vector<std::pair<std::uint64_t, Link*>> homes;
  std::vector<Link*> others;
  for (const Directory* directory : directories) {
    homes.clear();
    for (Link* link : directory->children) {
      if (link->node->is_directory() || link != link->node->links) continue;
      homes.emplace_back(std::uint64_t{link->node->use()}, link);
      for (Link* other = link->next; other != nullptr; other = other->next) others.push_back(other);
    }
    std::ranges::sort(homes);
    for (const auto& [use, link] : homes) deps_.grouper.place_file(*link);
  }
  for (Link* link : others) deps_.grouper.place_file(*link);
}

// After a repair that lost records, nothing tells which of these is short of a file.
void Loader::mark_entries_of_several() {
  for (Sweep sweep(deps_.tree.root()); !sweep.is_done();) {
    Item* entry = sweep.step(deps_.tree);
    if (entry != nullptr && as_container(*entry) != nullptr)
      deps_.marks.add(*entry, Cause::kDamaged);
  }
}

}  // namespace lrufs::cache
