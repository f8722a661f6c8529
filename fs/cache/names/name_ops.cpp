#include "fs/cache/names/name_ops.h"

#include <spdlog/spdlog.h>

#include <climits>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::uint16_t kMostLinks = 65000;  // as on ext4

bool is_gone(const Node& node) {
  return !node.has_name() || node.is_evicted();
}

bool has_children(const Node& node) {
  return node.is_directory() && !node.directory().children.empty();
}

std::uint64_t bytes_beneath(const Node& directory) {
  absl::flat_hash_set<const Node*> linked;
  std::uint64_t bytes = 0;
  Tree::walk(directory, [&](const Node& node) {
    if (node.link_count == 1 || linked.insert(&node).second) bytes += node.bytes();
  });
  return bytes;
}

// The bytes of the largest group that the directory would make, or hold, under that name.
std::uint64_t largest_group(policy::Rules& rules, const Node& directory, Place place) {
  std::uint64_t largest = 0;
  std::vector pending{
      std::pair(&directory, rules.directory(place.parent.directory().scope, place.name))};
  while (!pending.empty()) {
    const auto [node, verdict] = pending.back();
    pending.pop_back();
    if (verdict.group) {
      largest = std::max(largest, bytes_beneath(*node));
    } else if (node->directory().subdirectories > 0) {
      for (const Link* link : node->directory().children) {
        if (!link->node->is_directory()) continue;
        pending.emplace_back(link->node.get(), rules.directory(verdict.scope, link->name()));
      }
    }
  }
  return largest;
}

}  // namespace

Result<Link*> Names::lookup(Place place) {
  if (place.name.size() > NAME_MAX) return fail(ENAMETOOLONG);
  if (is_gone(place.parent)) return fail(ENOENT);
  return place.parent.directory().children.find(place.name);
}

Result<NodeRef> Names::make(Place place, const NewNode& what, const Caller& caller) {
  auto node = prepare(place, what, caller);
  if (!node) return node;
  add(place, **node, caller);
  if ((*node)->is_file()) parts_.meter.put(**node);
  parts_.ties.arrived(**node);
  parts_.events.named(*(*node)->links);
  settle_around(**node, place.parent);
  return node;
}

Result<NodeRef> Names::prepare(Place place, const NewNode& what, const Caller& caller) {
  if (auto free = check_free(place); !free) return fail(free.error());
  if (S_ISDIR(what.mode) && parts_.fillers.bans_anyone() &&
      parts_.fillers.is_banned(parts_.processes.of(caller.thread), place.parent, place.name)) {
    spdlog::warn("refused {}: that group was evicted while this process was filling it",
                 path_of(place.parent, place.name));
    return fail(ENOSPC);
  }
  if (auto room = check_room(place, what.mode); !room) return fail(room.error());

  const store::Attributes& parent = place.parent.attributes;
  const bool inherits_group = (parent.mode & S_ISGID) != 0;
  const Timestamp time = now();
  const store::Attributes attributes{
      .size = what.target.size(),
      .atime = time,
      .mtime = time,
      .ctime = time,
      .mode = what.mode | (inherits_group && S_ISDIR(what.mode) ? S_ISGID : 0),
      .uid = caller.uid,
      .gid = inherits_group ? parent.gid : caller.gid,
      .rdev = what.rdev};
  return Node::make(parts_.store.new_inode(), attributes, what.target);
}

void Names::add(Place place, Node& node, const Caller& caller) {
  parts_.tree.add(place.parent, place.name, node);
  parts_.grouper.place(node);
  if (node.is_file() || node.is_symlink()) parts_.ledger.use(*node.entry);
  note_filler(node, caller);
}

Result<> Names::link(Node& node, Place place, const Caller& caller) {
  if (is_gone(node)) return fail(ENOENT);
  if (node.link_count >= kMostLinks) return fail(EMLINK);
  const auto check_inode = [&] {
    const Ledger::Hold hold(parts_.ledger, node);
    return check_room(place, 0);
  };
  auto allowed = check_free(place).and_then(check_inode);
  if (allowed) allowed = check_fits(node, place, nullptr);
  if (!allowed) return allowed;

  node.attributes.ctime = now();
  add(place, node, caller);
  parts_.ties.arrived(node);
  parts_.events.named(*place.parent.directory().children.find(place.name));
  if (place.parent.entry != nullptr && place.parent.entry != node.entry) {
    parts_.ledger.use(*place.parent.entry);
  }
  settle_around(node, place.parent);
  return {};
}

Result<> Names::remove(Place place) {
  const auto link = lookup(place);
  if (!link) return fail(link.error());
  if (*link == nullptr) return fail(ENOENT);
  if (has_children(*(*link)->node)) return fail(ENOTEMPTY);
  parts_.meter.dropped(**link);
  parts_.events.leaving(**link);
  drop(**link);
  parts_.evictor.settle();
  return {};
}

Result<> Names::rename(Place from, Place to, Rename how, const Caller& caller) {
  const auto found = lookup(from);
  const auto replaced = lookup(to);
  if (!found || !replaced) return fail(found ? replaced.error() : found.error());
  Link* source = *found;
  Link* target = *replaced;
  if (source == nullptr) return fail(ENOENT);
  if (auto allowed = check_rename(*source, to, target, how); !allowed) return allowed;
  if (target != nullptr && target->node == source->node) return {};

  const NodeRef node = source->node;
  const policy::PathHash former = hash_of(*source);
  if (how != Rename::kExchange) parts_.events.leaving(*source);
  if (target == nullptr) {
    parts_.tree.move(*source, to.parent, to.name);
    target = to.parent.directory().children.find(to.name);
  } else if (how == Rename::kExchange) {
    parts_.tree.exchange(*source, *target);
    renamed(*source, hash_of(*target), caller);
  } else {
    // Tools replace a file by renaming, and the user pinned the name.
    if (target->node->pinned) node->pinned = true;
    // The name keeps its place in listings, so a listing under way shows it exactly once.
    parts_.meter.dropped(*target);
    parts_.tree.exchange(*source, *target);
    drop(*source);
  }
  renamed(*target, former, caller);
  parts_.evictor.settle();
  return {};
}

Result<std::string_view> Names::read_symlink(Node& node) {
  if (node.is_evicted()) return fail(ENOENT);
  if (node.entry != nullptr) parts_.ledger.use(*node.entry);
  parts_.ties.used(node);
  node.attributes.atime = now();
  return node.target();
}

Result<> Names::open_directory(Node& node) {
  if (node.is_evicted()) return fail(ENOENT);
  Directory& directory = node.directory();
  if (directory.listings++ == 0) parts_.ledger.update(node, [&] { ++node.holds; });
  if (directory.is_linked()) parts_.tree.mark_emptied(node, now());
  return {};
}

void Names::close_directory(Node& node) {
  if (--node.directory().listings == 0) parts_.ledger.update(node, [&] { --node.holds; });
  parts_.evictor.settle();
}

Result<> Names::check_free(Place place) {
  const auto link = lookup(place);
  if (!link) return fail(link.error());
  if (*link != nullptr) return fail(EEXIST);
  return {};
}

Result<> Names::check_room(Place place, mode_t mode) {
  const Ledger::Hold hold(parts_.ledger, place.parent);
  policy::Usage more{.entries = 1, .inodes = 1};
  if (!parts_.ledger.budget().obstacle_to(more)) return {};
  if (!parts_.grouper.starts_entry(place.parent, place.name, mode)) more.entries = 0;
  auto room = parts_.evictor.check_room(more);
  if (!room) {
    spdlog::warn("refused {}: {}", path_of(place.parent, place.name), room.error().message);
  }
  return room;
}

// Whether the entry that the node would be part of, under this name, stays within the entry limit.
Result<> Names::check_fits(const Node& node, Place place, const Node* replaced) {
  const policy::Budget& budget = parts_.ledger.budget();
  if (budget.total.bytes <= budget.limits.entry_limit()) return {};

  const bool is_directory = node.is_directory();
  const Entry* entry =
      is_directory ? place.parent.entry : parts_.grouper.entry_at(place.parent, place.name);
  if (entry != nullptr ? entry == node.entry : !is_directory) return {};
  std::uint64_t present = 0;
  std::uint64_t more = 0;
  if (entry == nullptr) {
    more = largest_group(parts_.grouper.rules(), node, place);
  } else {
    const bool replaces_member = replaced != nullptr && replaced->entry == entry;
    present = entry->bytes - (replaces_member ? replaced->bytes() : 0);
    more = is_directory ? bytes_beneath(node) : node.bytes();
  }
  if (budget.allows_entry(present, more)) return {};
  spdlog::warn("rejected {}: its entry would have {} bytes, and the limit is {} bytes",
               path_of(place.parent, place.name), present + more, budget.limits.entry_limit());
  parts_.meter.rejected(place.parent);
  return fail(EFBIG);
}

Result<> Names::check_rename(const Link& source, Place to, const Link* target, Rename how) {
  if (target == nullptr) {
    if (how == Rename::kExchange) return fail(ENOENT);
    return check_fits(*source.node, to, nullptr);
  }
  if (how == Rename::kNoReplace) return fail(EEXIST);
  if (target->node == source.node) return {};
  if (how == Rename::kReplace && has_children(*target->node)) return fail(ENOTEMPTY);
  auto fits = check_fits(*source.node, to, target->node.get());
  if (!fits || how == Rename::kReplace) return fits;
  return check_fits(*target->node, {*source.parent, source.name()}, source.node.get());
}

// Makes room for a new name at others' cost. Should its own entry have to go too, that waits until
// the kernel has the answer, and can be told.
void Names::settle_around(Node& node, Node& parent) {
  const Ledger::Hold hold_node(parts_.ledger, node);
  const Ledger::Hold hold_parent(parts_.ledger, parent);
  parts_.evictor.settle();
  parts_.evictor.settle_soon();
}

void Names::drop(Link& link) {
  const NodeRef node = parts_.tree.remove(link);
  node->attributes.ctime = now();
  if (node->is_directory()) parts_.fillers.forget(*node);
  parts_.grouper.place(*node);
}

void Names::renamed(const Link& link, policy::PathHash former, const Caller& caller) {
  Node& node = *link.node;
  node.attributes.ctime = now();
  parts_.meter.moved(former, link);
  parts_.grouper.place(node);
  parts_.ties.arrived(node);
  parts_.events.named(link);
  if (node.is_directory()) parts_.fillers.forget(node);
  if (link.parent->entry != nullptr) note_filler(*link.parent, caller);
}

void Names::note_filler(const Node& node, const Caller& caller) {
  if (node.entry != nullptr && node.entry->kind == EntryKind::kGroup) {
    parts_.fillers.note(*node.entry, parts_.processes.of(caller.thread), caller.thread);
  }
}

}  // namespace lrufs::cache
