#include "fs/cache/entry/regrouper.h"

#include <algorithm>

namespace lrufs::cache {

void Regrouper::renamed(Link& link, policy::PathHash former_hash) {
  Node& node = *link.node;
  if (!node.is_directory()) {
    deps_.grouper.place(link);
    deps_.events.moved(former_hash, link);
    return deps_.events.named(link);
  }
  const Directory& directory = node.directory();
  Former former{former_hash};
  if (const Item* group = rule_entry_of(node)) {
    former = {former_hash, last_use_of(*group), group->used_at};
  }
  const auto rules_of = [&] { return std::pair(directory.scope, bool{directory.in_quota}); };
  const auto before = rules_of();
  deps_.grouper.place(link);

  // Behind another walk, an unchanged scope says nothing of those further down.
  Walk walk{&node, is_busy() || before != rules_of()};
  // It covers those under way in the same directory, so they do not pile up.
  std::erase_if(walks_, [&](const Walk& earlier) {
    if (earlier.top != &node) return false;
    if (earlier.former.group_use > former.group_use) {
      former = {former_hash, earlier.former.group_use, earlier.former.group_used_at};
    }
    return true;
  });
  walk.former = former;
  walk.names.enter(node, former);
  walks_.push_front(std::move(walk));
  task_.run();
}

bool Regrouper::is_in_doubt(Item& entry) const {
  return std::ranges::any_of(walks_, [&](const Walk& walk) {
    const Node& node = node_for(entry);
    return walk.changes_rules && (is_within(node, *walk.top) || is_within(*walk.top, node));
  });
}

bool Regrouper::step() {
  if (walks_.empty()) return false;
  Walk& walk = walks_.front();
  walk.names.step(
      deps_.tree, [&](Link& link, const Former& parent) { visit(walk, link, parent); },
      [&](Node& directory, const Former& former) { leave(directory, former); });
  if (walk.names.is_done()) walks_.pop_front();
  return true;
}

// The files of a group that falls apart stand together in its place.
void Regrouper::visit(Walk& walk, Link& link, const Former& parent) {
  Node& node = *link.node;
  Former former = parent;
  former.path_hash = hash_of(parent.path_hash, link.name());
  if (node.is_directory()) {
    if (node.directory().is_group && former.group_use == 0) {
      former = {former.path_hash, last_use_of(node), node.used_at};
    }
    deps_.grouper.place(link);
    return walk.names.enter(node, former);
  }
  deps_.grouper.place(link);
  if (&link == node.links) {
    if (link.parent->directory().in_group) {
      deps_.order.take_use(*link.parent, node.use, node.used_at);
    } else {
      deps_.order.take_use(node, former.group_use, former.group_used_at);
    }
  }
  if (former.path_hash == hash_of(link)) return;
  deps_.events.moved(former.path_hash, link);
  deps_.events.named(link);
}

void Regrouper::leave(Node& directory, const Former& former) {
  deps_.order.take_use(directory, former.group_use, former.group_used_at);
  if (directory.directory().is_group && last_use_of(directory) == 0) deps_.order.use(directory);
}

}  // namespace lrufs::cache
