#include "fs/cache/entry/grouper.h"

#include <string>

namespace lrufs::cache {

namespace {

void note_kept_name(Directory& folder) {
  for (Directory* at = &folder; at != nullptr && !at->had_kept_name; at = at->parent()) {
    at->had_kept_name = true;
  }
}

void note_linked_name(Directory& folder) {
  for (Directory* at = &folder; at != nullptr && !at->had_linked_name; at = at->parent()) {
    at->had_linked_name = true;
  }
}

}  // namespace

Grouper::Grouper(const Deps& deps) : deps_(deps) {
  deps_.tree.root().directory().scope = deps_.rules.root();
}

Link& Grouper::add(Place place, Node& node) {
  Link* link = nullptr;
  deps_.entries.update(node, [&] { link = &deps_.tree.add(place, node); });
  this->place(*link);
  return *link;
}

void Grouper::remove(Link& link) {
  const NodeRef node(link.node);
  Node& parent = *link.parent;
  const bool is_home = &link == node->links;
  const auto claim = static_cast<unsigned>(link.claim);
  const std::string marker(deps_.rules.is_marker_name(link.name()) ? link.name() : "");
  deps_.entries.update(*node, [&] {
    deps_.tree.remove(link);
    if (!marker.empty()) deps_.inference.review_marker({parent, marker});
  });
  if (node->links == nullptr || node->evicted) return place_unlinked(*node);
  if (is_home) elect_home(*node, node->pinned ? kKept : claim);
  if (is_home || node->link_count == 1) place_file(*node->links);
}

void Grouper::give_up_names_before(Link& link) {
  Node& node = *link.node;
  const auto claim = static_cast<unsigned>(node.links->claim);
  while (node.links != &link) {
    node.links->claim = 0;
    deps_.tree.put_last(*node.links);
  }
  elect_home(node, node.pinned ? kKept : claim);
  place_file(*node.links);
}

void Grouper::place(Link& link) {
  if (link.node->is_directory()) {
    place_directory(link);
  } else {
    place_file(link);
  }
  deps_.inference.review_marker({*link.parent, link.name()});
}

void Grouper::place_unlinked(Node& node) {
  deps_.dependencies.assign(node, {});
  const bool lasts = node.open_file() != nullptr || node.links != nullptr;
  if (lasts) return place_unnamed(node, folder_of(node));
  if (!node.is_directory()) return move(node, nullptr);
  while (Node* file = deps_.accounts.unnamed_in(node.directory())) {
    place_unnamed(*file, folder_of(node));
  }
  move(node, nullptr);
  deps_.accounts.close(node.directory());
  deps_.inference.forget(node.directory());
}

void Grouper::place_unnamed(Node& file, Directory* folder) {
  Directory* quota = Accounts::quota_at(folder);
  move(file, quota != nullptr ? quota : &deps_.tree.root().directory());
}

void Grouper::pin_name(Link& link) {
  deps_.tree.put_first(link);
  set_pin(*link.node, true);
}

void Grouper::set_pin(Node& node, bool pinned) {
  deps_.entries.update(node, [&] { node.pinned = pinned; });
  deps_.dirty.note_change(node);
  if (node.is_directory()) return;
  for (Link* link = node.links; link != nullptr; link = link->next) {
    link->claim = placement_of(*link).claim & 0xfU;
  }
  elect_home(node, ~0U);
  place_file(*node.links);
}

Item* Grouper::entry_at(Place place) const {
  const Directory& directory = place.parent.directory();
  if (directory.in_group) return rule_entry_of(place.parent);
  const auto stem = stem_of(place, deps_.rules.file(directory.scope, place.name));
  return stem ? deps_.stems.find(place.parent, *stem) : nullptr;
}

bool Grouper::starts_entry(Place place, mode_t mode) {
  const Directory& directory = place.parent.directory();
  if (directory.in_group) return false;
  if (S_ISDIR(mode)) return deps_.rules.directory(directory.scope, place.name).group.has_value();
  return (S_ISREG(mode) || S_ISLNK(mode)) && entry_at(place) == nullptr;
}

// The name that was pinned is the file's home, and no other can take that from it.
Grouper::Placement Grouper::placement_of(const Link& link) const {
  const Node& node = *link.node;
  const Directory& directory = link.parent->directory();
  Placement placement{deps_.rules.file(directory.scope, link.name())};
  if (deps_.inference.overrides_keep(directory, placement.verdict.keep)) {
    placement.verdict.keep.reset();
  }
  if (!directory.in_group && (node.is_file() || node.is_symlink())) {
    placement.stem = stem_of({*link.parent, link.name()}, placement.verdict);
  }
  const bool kept = placement.verdict.keep || (node.pinned && !directory.in_group);
  placement.claim = (placement.stem ? kInStem : 0) | (directory.in_group ? kInGroup : 0) |
                    (directory.in_quota ? kInQuota : 0) | (kept ? kKept : 0);
  if (node.pinned && &link == node.links) placement.claim = kPinned;
  return placement;
}

std::optional<policy::StemKey> Grouper::stem_of(Place place,
                                                const policy::FileVerdict& verdict) const {
  const auto has = [&](std::string_view other) {
    return other == place.name || deps_.tree.find(Place{place.parent, other}) != nullptr;
  };
  if (auto stem = verdict.stem_among(has)) return stem;
  if (place.parent.directory().sidecar_stems > 0) {
    policy::StemKey key = policy::sidecar_stem_of(place.name);
    if (deps_.stems.find(place.parent, key) != nullptr) return key;
  }
  return std::nullopt;
}

// What any name of a file has asked for holds until it has only one again. But no other name can
// make a protected file one that a killed writer loses.
void Grouper::place_file(Link& link) {
  Node& node = *link.node;
  if (node.evicted) return;
  const Placement placement = placement_of(link);
  const policy::FileVerdict& verdict = placement.verdict;
  const bool has_others = node.link_count > 1;
  const bool spreads = has_others && (node.links->claim & kKept) == 0 && !is_beneath_pin(node);
  if (spreads || &link == node.links) {
    node.atomic = verdict.atomic || (spreads && node.atomic);
    node.shared = verdict.share || (spreads && node.shared);
  }
  node.sidecar = verdict.sidecar || (has_others && node.sidecar);
  split_for(link.parent->directory(), verdict);
  if (has_others) {
    note_linked_name(link.parent->directory());
    note_linked_name(node.parent()->directory());
  }

  const auto former = static_cast<unsigned>(link.claim);
  link.claim = placement.claim & 0xfU;
  if ((link.claim & kKept) != 0 && !is_tag(link, verdict)) note_kept_name(link.parent->directory());
  if (&link != node.links && link.claim > node.links->claim) deps_.tree.put_first(link);
  if (&link == node.links) {
    const bool has_lost = has_others && link.claim < former && elect_home(node, former);
    move_home(node, has_lost ? placement_of(*node.links) : placement);
  }
  deps_.dependencies.assign(node, {verdict.pointer, verdict.pointee, verdict.tether.has_value()});

  if (!verdict.sidecar || !placement.stem) return;
  Link* principal = deps_.tree.find(Place{*link.parent, verdict.sidecar_of});
  if (principal != nullptr && principal->node->is_file() &&
      principal->node->container == &link.parent->directory()) {
    place_file(*principal);
  }
}

void Grouper::place_directory(Link& link) {
  Node& node = *link.node;
  Directory& directory = node.directory();
  Directory& parent = link.parent->directory();
  const policy::DirectoryVerdict verdict = deps_.rules.directory(parent.scope, link.name());
  const bool in_group = parent.in_group || verdict.group;
  deps_.entries.update(node, [&] {
    // A new group ranks by what is in it now, which the Regrouper goes on to find.
    if (in_group && !directory.in_group && !directory.is_loading) directory.last_use = 0;
    directory.scope = verdict.scope;
    directory.path_hash = hash_of(link);
    directory.is_group = in_group && !parent.in_group;
    directory.in_group = in_group;
    directory.is_split = verdict.split.has_value();
    directory.of_known_tool = false;
    node.kept = verdict.keep && !deps_.inference.overrides_keep(parent, verdict.keep);
  });
  move(node, &parent);
  if (directory.had_kept_name) note_kept_name(parent);
  if (directory.had_linked_name) note_linked_name(parent);
  deps_.accounts.review(directory, verdict.quota ? verdict.quota_size : policy::kUnlimited);

  const bool in_users_group = parent.in_group ? parent.kind == FolderKind::kSplitByRule
                                              : deps_.rules.is_users(verdict.group);
  if (deps_.rules.is_users(verdict.split)) split_despite_markers(directory);
  if (verdict.split || in_users_group || directory.has_quota)
    deps_.inference.split(directory, FolderKind::kSplitByRule);
}

// Gives whether the home has changed. No claim is stronger than `strongest`, so as a rule the
// search ends at once, and the loser goes last so that the next one does too.
bool Grouper::elect_home(Node& node, unsigned strongest) {
  Link* best = node.links;
  for (Link* link = best; link != nullptr && best->claim < strongest; link = link->next) {
    if (link->claim > best->claim) best = link;
  }
  if (best == node.links) return false;
  deps_.tree.put_last(*node.links);
  deps_.tree.put_first(*best);
  return true;
}

// A cache directory tag is of no use without its folder, and would leave that standing as a shell.
bool Grouper::is_tag(const Link& link, const policy::FileVerdict& verdict) const {
  return deps_.rules.is_default(verdict.keep) && link.name() == "CACHEDIR.TAG";
}

void Grouper::move_home(Node& node, const Placement& placement) {
  const Link& home = *node.links;
  const bool kept = placement.verdict.keep.has_value();
  const bool tag = is_tag(home, placement.verdict);
  if (node.kept != kept || node.is_tag != tag) {
    deps_.entries.update(node, [&] {
      node.kept = kept;
      node.is_tag = tag;
    });
  }
  Container* container = &home.parent->directory();
  if (placement.stem) container = &deps_.stems.obtain(*home.parent, *placement.stem);
  move(node, container);
  if (node.is(FileState::kWriting)) deps_.dirty.note_change(node);
}

// What leaves a group or a stem takes its place in the order along.
void Grouper::move(Node& node, Container* container) {
  deps_.accounts.note_place(node, container);
  Container* former = node.container;
  if (former == container) return;
  const Item* entry = former != nullptr && node.has_name() ? rule_entry_of(former->item) : nullptr;
  if (entry != nullptr) deps_.order.take_use(node, last_use_of(*entry), entry->used_at);
  deps_.entries.move(node, container);
  if (former != nullptr && former->item.is_stem) deps_.stems.lost_file(static_cast<Stem&>(*former));
}

void Grouper::split_for(Directory& folder, const policy::FileVerdict& verdict) {
  const policy::Rules& rules = deps_.rules;
  if (rules.is_users(verdict.split)) split_despite_markers(folder);
  if (rules.is_default(verdict.share) || (rules.is_default(verdict.split) && !verdict.stem)) {
    folder.of_known_tool = true;
  }
  if (rules.splits_folder(verdict)) deps_.inference.split(folder, FolderKind::kSplitByRule);
}

void Grouper::split_despite_markers(Directory& folder) {
  for (Directory* at = &folder; at->parent() != nullptr; at = at->parent()) {
    if (!at->is_split) deps_.entries.update(at->item, [&] { at->is_split = true; });
  }
}

}  // namespace lrufs::cache
