#include "fs/cache/entry/grouper.h"

#include <algorithm>

#include "fs/cache/file/open_file.h"

namespace lrufs::cache {
namespace {

bool is_in(const Node& node, EntryKind kind) {
  return node.entry != nullptr && node.entry->kind == kind;
}

bool is_group(const Node& node) {
  return is_in(node, EntryKind::kGroup) && node.entry->anchor == &node;
}

Entry::Standing standing_of(const Node& node) {
  if (!node.has_name()) return Entry::Standing::kNameless;
  return node.kept ? Entry::Standing::kKept : Entry::Standing::kInLine;
}

// A file with several names waits until all directories are placed. One that may need a new place
// in line waits too: taken in order of rank, each finds its place in O(1).
bool is_placed_last(const Node& node) {
  return node.link_count > 1 ||
         (node.entry != nullptr &&
          (node.entry->anchor != &node || node.entry->standing != Entry::Standing::kInLine));
}

}  // namespace

Grouper::Grouper(policy::Rules rules, Tree& tree, Journal& journal, Ledger& ledger, Ties& ties,
                 Meter& meter)
    : rules_(std::move(rules)),
      tree_(tree),
      journal_(journal),
      ledger_(ledger),
      ties_(ties),
      meter_(meter),
      stems_(ledger) {}

void Grouper::place(Node& node) {
  if (node.is_directory()) {
    place_beneath(node);
  } else {
    place_file(node);
  }
}

Entry* Grouper::entry_at(Node& parent, std::string_view name) const {
  if (parent.entry != nullptr) return parent.entry;
  const policy::FileVerdict verdict = rules_.file(parent.directory().scope, name);
  const auto stem = stem_of(parent, name, verdict);
  return stem ? stems_.find(*stem) : nullptr;
}

bool Grouper::starts_entry(Node& parent, std::string_view name, mode_t mode) {
  if (parent.entry != nullptr) return false;
  if (S_ISDIR(mode)) return rules_.directory(parent.directory().scope, name).group.has_value();
  return (S_ISREG(mode) || S_ISLNK(mode)) && entry_at(parent, name) == nullptr;
}

bool Grouper::is_needed_elsewhere(const Link& link, const Entry& entry) const {
  Node& parent = *link.parent;
  if (parent.entry != nullptr) return parent.entry != &entry && !parent.is_evicted();
  const policy::FileVerdict verdict = rules_.file(parent.directory().scope, link.name());
  const auto stem = stem_of(parent, link.name(), verdict);
  if (stem) return stems_.find(*stem) != &entry;
  return entry.kind == EntryKind::kGroup && (parent.kept || verdict.keep);
}

std::vector<NodeRef> Grouper::files_of(const Entry& entry) const {
  if (entry.kind != EntryKind::kStem) return {entry.anchor};
  const auto members = stems_.members(entry);
  return {members.rbegin(), members.rend()};
}

std::vector<NodeRef> Grouper::linked_files_of(const Entry& group) const {
  const auto found = linked_files_.find(&group);
  if (found == linked_files_.end()) return {};
  std::vector<NodeRef> files(found->second.begin(), found->second.end());
  std::ranges::sort(files, {}, [](const NodeRef& node) { return node->number; });
  return files;
}

Grouper::Home Grouper::home_of(const Node& node) const {
  Home home{.kept = node.pinned};
  const bool can_be_entry = node.is_file() || node.is_symlink();
  for (const Link* link = node.links; link != nullptr; link = link->next) {
    Node& parent = *link->parent;
    if (parent.is_evicted()) continue;
    const policy::FileVerdict verdict = rules_.file(parent.directory().scope, link->name());
    if (home.folder == nullptr) home.folder = parent.folder;
    if (home.group == nullptr) home.group = parent.entry;
    if (!home.stem && can_be_entry && parent.entry == nullptr) {
      home.stem = stem_of(parent, link->name(), verdict);
    }
    if (verdict.sidecar) {
      const Link* principal = parent.directory().children.find(verdict.sidecar_of);
      if (principal != nullptr && principal->node->is_file()) home.principal = principal->node;
      home.sidecar = true;
    }
    home.kept |= parent.kept || verdict.keep;
    home.atomic |= verdict.atomic.has_value();
    home.shared |= verdict.share.has_value();
    if (verdict.pointer) home.roles.pointer = verdict.pointer;
    if (verdict.pointee) home.roles.pointee = verdict.pointee;
    home.roles.tether |= verdict.tether.has_value();
  }
  if (home.group != nullptr) home.stem.reset();
  return home;
}

std::optional<Stems::Key> Grouper::stem_of(Node& parent, std::string_view name,
                                           const policy::FileVerdict& verdict) const {
  const Directory& directory = parent.directory();
  const auto has = [&](std::string_view other) {
    return other == name || directory.children.find(other) != nullptr;
  };
  if (auto stem = verdict.stem_among(has)) return Stems::Key{&parent, std::move(*stem)};
  if (directory.sidecar_stems > 0) {
    Stems::Key key{&parent, policy::sidecar_stem_of(name)};
    if (stems_.find(key) != nullptr) return key;
  }
  return std::nullopt;
}

void Grouper::place_file(Node& node) {
  Home home = home_of(node);
  const Entry* former = node.entry;
  const bool stays_in_stem = home.stem && former != nullptr && stems_.find(*home.stem) == former;
  if (is_in(node, EntryKind::kStem) && !stays_in_stem) stems_.drop(node);

  set_folder(node, home.folder != nullptr ? *home.folder : tree_.root());
  node.kept = home.kept;
  node.atomic = home.atomic;
  node.shared = home.shared && !home.kept && home.group == nullptr;
  node.sidecar = home.sidecar;

  if (home.group != nullptr) {
    ledger_.join(node, *home.group);
  } else if (stays_in_stem) {
    stems_.review_standing(*node.entry);
  } else if (home.stem) {
    stems_.add(node, std::move(*home.stem));
  } else if (home.folder != nullptr || !node.has_name()) {
    place_alone(node);
  } else if (!node.is_evicted()) {
    // Its only names are in a group that is being taken apart, and it goes with that.
    ledger_.join(node, *node.links->parent->entry);
  }
  note_linked(node, former);
  ties_.assign(node, home.roles);
  if (node.unfinished) journal_.changed(node);
  if (home.stem && home.principal && is_in(*home.principal, EntryKind::kFile)) {
    place_file(*home.principal);
  }
}

void Grouper::place_alone(Node& node) {
  const bool counts =
      node.has_name() ? node.is_file() || node.is_symlink() : node.open_file() != nullptr;
  const EntryKind kind = node.is_symlink() ? EntryKind::kSymlink : EntryKind::kFile;
  if (!counts) {
    ledger_.leave(node);
  } else if (node.entry == nullptr || node.entry->kind != kind) {
    ledger_.found(node, kind, standing_of(node));
  } else {
    ledger_.set_standing(*node.entry, standing_of(node));
  }
}

void Grouper::place_beneath(Node& top) {
  std::vector<Node*> directories{&top};
  std::vector<Node*> files;
  std::vector<Entry*> groups;
  while (!directories.empty()) {
    Node& node = *directories.back();
    directories.pop_back();
    const policy::PathHash former_hash = node.directory().path_hash;
    const bool changed = place_directory(node);
    if (is_group(node)) groups.push_back(node.entry);

    node.directory().children.for_each([&](const Link& link) {
      Node& child = *link.node;
      if (child.is_directory()) return directories.push_back(&child);
      if (child.unread && former_hash != node.directory().path_hash) {
        meter_.moved(hash_of(former_hash, link.name()), link);
      }
      if (!changed && !child.tied) return;
      if (is_placed_last(child)) return files.push_back(&child);
      place_file(child);
    });
  }

  std::ranges::sort(files, {}, [](const Node* file) {
    return std::pair(file->entry != nullptr ? file->entry->use : 0, file->number);
  });
  for (Node* file : files) place_file(*file);
  for (Entry* group : groups) {
    if (group->use == 0) ledger_.use(*group);  // it holds nothing that was ever used
  }
}

bool Grouper::place_directory(Node& node) {
  Directory& directory = node.directory();
  if (node.is_root()) {
    directory.scope = rules_.root();
    node.kept = node.pinned;
    return true;
  }
  const bool was_group = is_group(node);
  const auto before = std::tuple(directory.scope, bool{node.kept}, node.folder, node.entry);

  Node* parent = node.links != nullptr ? node.links->parent : nullptr;
  policy::DirectoryVerdict verdict;
  if (parent != nullptr) {
    verdict = rules_.directory(parent->directory().scope, node.links->name());
    directory.scope = verdict.scope;
    directory.path_hash = hash_of(*node.links);
    node.kept = node.pinned || parent->kept || verdict.keep;
  }
  Entry* outer = parent != nullptr ? parent->entry : nullptr;
  const bool stays_group = outer == nullptr && verdict.group;
  if (was_group && !stays_group) ledger_.retire(*node.entry);

  if (parent == nullptr) {
    set_folder(node, tree_.root());
  } else {
    set_folder(node, parent->is_root() ? node : *parent->folder);
  }
  if (outer != nullptr) {
    ledger_.join(node, *outer);
  } else if (!stays_group) {
    ledger_.leave(node);
  } else if (was_group) {
    ledger_.set_standing(*node.entry, standing_of(node));
  } else {
    ledger_.found(node, EntryKind::kGroup, standing_of(node));
  }
  if (node.entry != nullptr || node.kept) tree_.unmark_emptied(node);
  if (was_group != stays_group) journal_.changed(node);
  return before != std::tuple(directory.scope, bool{node.kept}, node.folder, node.entry);
}

void Grouper::set_folder(Node& node, Node& folder) {
  if (node.folder == &node) folders_.erase(&node);
  if (&folder == &node) folders_.insert(&node);
  ledger_.update(node, [&] { node.folder = &folder; });
}

void Grouper::note_linked(Node& node, const Entry* former) {
  if (const auto found = linked_files_.find(former); found != linked_files_.end()) {
    found->second.erase(&node);
    if (found->second.empty()) linked_files_.erase(found);
  }
  if (node.link_count > 1 && is_in(node, EntryKind::kGroup))
    linked_files_[node.entry].insert(&node);
}

}  // namespace lrufs::cache
