#include "fs/cache/persist/rollback.h"

#include <absl/container/flat_hash_map.h>

#include "fs/cache/evict/protection.h"
#include "fs/util/clock.h"

namespace lrufs::cache {

Rollback::Rollback(const LiveState& live, std::string_view journal, NodeSet unfinished,
                   const NodeSet& open_for_writing)
    : live_(live), lost_(std::move(unfinished)) {
  for (const InodeNumber file : lost_) add_holes(file, open_for_writing);
  records::each<saved::Edited>(journal, [&](const saved::Edited& edit) {
    if (!is_behind(edit.node, edit.commit)) return;
    lost_.insert(edit.node);
    if (edit.is_unfinished) overwritten_.insert(edit.node);
  });
  for (const InodeNumber file : overwritten_) add_holes(file, open_for_writing);
  records::each<saved::Moved>(journal, [&](const saved::Moved& move) {
    if (is_behind(move.node, move.commit)) moves_.push_back(move);
  });
  compare_names(journal, open_for_writing);
}

bool Rollback::is_behind(InodeNumber number, std::uint64_t commit) const {
  return commit >= live_.store.commit_number() && live_.tree.find(number) != nullptr;
}

Link* Rollback::link_at(InodeNumber parent, std::string_view name) const {
  Node* directory = live_.tree.find(parent);
  return directory != nullptr ? live_.tree.find(Place{*directory, name}) : nullptr;
}

// The store holds the file as unfinished, but its writer may have closed it since.
void Rollback::add_holes(InodeNumber file, const NodeSet& open_for_writing) {
  const Node* node = live_.tree.find(file);
  if (node == nullptr || !node->is_file() || open_for_writing.contains(file)) return;
  for (const Link* link = node->links; link != nullptr; link = link->next) {
    holes_.push_back({link->parent->number, false, std::string(link->name())});
  }
}

// A name that is absent for both is stale too: the kernel may not have heard of its eviction.
void Rollback::compare_names(std::string_view journal, const NodeSet& open_for_writing) {
  absl::flat_hash_map<std::pair<InodeNumber, std::string_view>, saved::Named> latest;
  records::each<saved::Named>(
      journal, [&](const saved::Named& named) { latest[{named.parent, named.name}] = named; });
  NodeSet missing;
  for (const auto& [place, named] : latest) {
    const auto& [parent, name, number, may_be_folder] = named;
    const Link* link = link_at(parent, name);
    if (link != nullptr && link->node->number == number) continue;
    stale_names_.push_back({parent, std::string(name)});
    if (number == InodeNumber{} || live_.tree.find(number) != nullptr) continue;
    missing.insert(number);
    if (link != nullptr) continue;
    holes_.push_back({parent, open_for_writing.contains(number), std::string(name), may_be_folder});
  }
  records::each<saved::Visit>(journal, [&](const saved::Visit& visit) {
    if (!visit.path.empty() && missing.contains(visit.item)) banned_.push_back(visit);
  });
}

void Rollback::invalidate(std::string_view journal) {
  NodeSet touched;
  records::each<saved::Touched>(journal, [&](const saved::Touched& change) {
    if (!touched.insert(change.node).second) return;
    if (live_.tree.find(change.node) == nullptr) {
      live_.kernel.invalidate_contents(change.node);
    } else {
      live_.kernel.invalidate_attributes(change.node);
    }
  });
  for (const InodeNumber number : lost_) {
    const Node* node = live_.tree.find(number);
    if (node == nullptr || !node->is_file()) continue;
    live_.kernel.invalidate_contents(number);
    ++live_.kernel.ids().renewals()[number];
    for (const Link* link = node->links; link != nullptr; link = link->next) {
      live_.kernel.invalidate_name(link->parent->number, link->name());
    }
  }
  for (const Name& name : stale_names_) live_.kernel.invalidate_name(name.parent, name.name);
  // A move that is repeated may undo a later link of the same name.
  for (const saved::Moved& move : moves_) {
    live_.kernel.invalidate_name(move.from.parent, move.from.name);
    if (!move.to.name.empty()) live_.kernel.invalidate_name(move.to.parent, move.to.name);
  }
  for (const auto& writer : banned_) live_.table.ban(writer.process, writer.path, now());
}

// A value that was dropped or moved away must not come back. A tool that reuses a temporary name
// would go on to rename it to the key of another value.
void Rollback::repair() {
  for (const InodeNumber number : overwritten_) {
    const NodeRef node = live_.tree.find(number);
    if (node && node->has_name()) live_.evictor.lose(*node, Cause::kLost);
  }
  for (const saved::Moved& move : moves_) repeat(move);
  for (const Hole& hole : holes_) give_up_on_entry(hole);
}

// A file that has lost edits may be no value of its new name.
void Rollback::repeat(const saved::Moved& move) {
  const Link* link = link_at(move.from.parent, move.from.name);
  if (link == nullptr || link->node->number != move.node) return;
  const Place from{*link->parent, move.from.name};
  const Node& node = *link->node;
  const bool is_rename = !move.to.name.empty();
  Node* parent = is_rename ? live_.tree.find(move.to.parent) : nullptr;
  if (parent != nullptr && !lost_.contains(move.node)) {
    std::ignore = live_.names.rename(from, {*parent, move.to.name}, Rename::kReplace, {});
  } else if (!is_rename || !(node.is_directory() || is_kept(node))) {
    std::ignore = live_.names.remove(from);
  }
}

// Whoever made the missing file may go on filling its folder, and take that for complete. If the
// folder vanishes, they may first make it again.
void Rollback::give_up_on_entry(const Hole& hole) {
  Node* folder = live_.tree.find(hole.parent);
  if (folder == nullptr || !folder->has_name() || is_evicted(*folder)) return;
  if (!hole.is_noticed) live_.marks.add_around(folder->directory(), Cause::kLost);
  if (Item* entry = hole.is_noticed ? rule_entry_of(*folder) : value_around(folder->directory())) {
    live_.marks.add(*entry, Cause::kLost);
    if (!is_protected(*entry, Cause::kLost) && !leaves_something(*as_directory(*entry))) {
      live_.marks.add_if_made_again(hash_of(*as_node(*entry)->links), now());
    }
  } else if (hole.may_be_folder) {
    live_.marks.add_if_made_again(hash_of(Place{*folder, hole.name}), now());
  }
}

}  // namespace lrufs::cache
