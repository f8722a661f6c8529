#include "fs/cache/names/name_ops.h"

#include <spdlog/spdlog.h>

#include <climits>

#include "fs/cache/tree/open_file.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::uint16_t kMostLinks = 65000;  // as on ext4

bool is_gone(const Node& node) {
  return !node.has_name() || is_evicted(node);
}

bool has_children(const Node& node) {
  return node.is_directory() && !node.directory().children.empty();
}

}  // namespace

Result<Link*> NameOps::lookup(Place place) const {
  if (place.name.size() > NAME_MAX) return fail(ENAMETOOLONG);
  if (is_gone(place.parent)) return fail(ENOENT);
  return deps_.tree.find(place);
}

Result<NodeRef> NameOps::make(Place place, const NewNode& what, const Caller& caller) {
  if (auto allowed = check_new(place, what.mode, caller); !allowed) return fail(allowed.error());
  NodeRef node = new_node(place.parent, what, caller);
  const Link& link = add(place, *node);
  note_maker(*node, deps_.processes.of(caller.thread), caller.thread);
  if (node->is_file()) deps_.counters.put(*node);
  deps_.dependencies.arrived(*node);
  deps_.events.named(link);
  return node;
}

Result<> NameOps::check_new(Place place, mode_t mode, const Caller& caller) {
  const auto link = lookup(place);
  if (!link) return fail(link.error());
  if (*link != nullptr) return fail(EEXIST);
  if (S_ISDIR(mode) && deps_.group_writers.bans_anyone() &&
      deps_.group_writers.is_banned(deps_.processes.of(caller.thread), place.parent, place.name)) {
    spdlog::warn("refused {}: that group was evicted while this process was filling it",
                 path_of(place.parent, place.name));
    return fail(ENOSPC);
  }
  const auto refusal = deps_.limits.new_name(place, mode);
  if (!refusal) return {};
  spdlog::warn("refused {}: {}", path_of(place.parent, place.name), refusal->reason);
  return fail(refusal->code());
}

NodeRef NameOps::new_node(const Node& parent, const NewNode& what, const Caller& caller) {
  const bool inherits_group = (parent.attributes.mode & S_ISGID) != 0;
  const Timestamp time = now();
  NodeRef node =
      Node::make(deps_.store.new_inode(),
                 {.size = what.target.size(),
                  .atime = time,
                  .mtime = time,
                  .ctime = time,
                  .mode = what.mode | (inherits_group && S_ISDIR(what.mode) ? S_ISGID : 0),
                  .uid = caller.uid,
                  .gid = inherits_group ? parent.attributes.gid : caller.gid,
                  .rdev = what.rdev});
  if (node->is_symlink()) deps_.tree.set_target(*node, what.target);
  return node;
}

Link& NameOps::add(Place place, Node& node) {
  Link& link = deps_.grouper.add(place, node);
  if (is_entry(node)) deps_.order.use(node);
  deps_.order.tiers().named(link);
  return link;
}

void NameOps::note_maker(Node& node, pid_t process, pid_t thread) {
  deps_.inference.made(node, process);
  deps_.order.tiers().written(node, process, thread);
  note_group_writer(node.is_directory() ? node : *node.parent(), process, thread);
}

Result<> NameOps::link(Node& node, Place place, const Caller& caller) {
  OpenFile* file = node.open_file();
  const bool is_first = file != nullptr && file->may_get_name && !node.evicted;
  if (is_gone(node) && !is_first) return fail(ENOENT);
  if (node.link_count >= kMostLinks) return fail(EMLINK);
  const auto check_inode = [&] {
    const Entries::InUse in_use(deps_.entries, node);
    return check_new(place, is_first ? node.attributes.mode : 0, caller);
  };
  if (auto allowed =
          check_inode().and_then([&] { return check_arrival(node, nullptr, place, nullptr); });
      !allowed) {
    return allowed;
  }

  if (is_first) file->may_get_name = false;
  node.attributes.ctime = now();
  const Link& link = add(place, node);
  const pid_t process = deps_.processes.of(caller.thread);
  deps_.inference.added(link, process);
  deps_.order.tiers().written(node, process, caller.thread);
  note_group_writer(place.parent, process, caller.thread);
  deps_.dependencies.arrived(node);
  deps_.events.named(link);
  if (Item* entry = entry_of(place.parent); entry != nullptr && entry != entry_of(node)) {
    deps_.order.use(place.parent);
  }
  return {};
}

Result<> NameOps::remove(Place place) {
  const auto link = lookup(place);
  if (!link) return fail(link.error());
  if (*link == nullptr) return fail(ENOENT);
  if (has_children(*(*link)->node)) return fail(ENOTEMPTY);
  deps_.counters.dropped(**link);
  deps_.events.leaving(**link);
  deps_.inference.removing(**link);
  drop(**link);
  return {};
}

Result<NodeRef> NameOps::rename(Place from, Place to, Rename how, const Caller& caller) {
  const auto found = lookup(from);
  const auto replaced = lookup(to);
  if (!found || !replaced) return fail(found ? replaced.error() : found.error());
  Link* source = *found;
  Link* target = *replaced;
  if (source == nullptr || is_evicted(*source->node)) return fail(ENOENT);
  if (auto allowed = check_rename(*source, to, target, how); !allowed) return fail(allowed.error());
  NodeRef node = source->node;
  if (target != nullptr && target->node == node) return node;

  const policy::PathHash former = hash_of(*source);
  if (how != Rename::kExchange) deps_.events.leaving(*source);
  if (target == nullptr) {
    target = &deps_.tree.move(*source, to);
  } else if (how == Rename::kExchange) {
    deps_.inference.removing(*source);
    deps_.inference.removing(*target);
    deps_.tree.exchange(*source, *target);
    renamed(*source, to.parent, hash_of(*target), caller);
  } else {
    // Tools replace a file by renaming, and the user pinned the name.
    if (target->node->pinned) deps_.grouper.pin_name(*source);
    deps_.counters.dropped(*target);
    deps_.order.tiers().replacing(*target->node, *node);
    deps_.inference.removing(*target);
    // The name keeps its place in listings, so a listing under way shows it exactly once.
    deps_.tree.exchange(*source, *target);
    drop(*source);
  }
  deps_.inference.review_marker(from);
  renamed(*target, from.parent, former, caller);
  return node;
}

Result<> NameOps::use_symlink(Node& node) {
  if (is_evicted(node)) return fail(ENOENT);
  if (node.has_name()) deps_.order.refer_to(node, /*thread=*/0);
  deps_.dependencies.used(node);
  node.attributes.atime = now();
  return {};
}

Result<> NameOps::open_directory(Node& node) {
  if (is_evicted(node)) return fail(ENOENT);
  Directory& directory = node.directory();
  if (directory.listings++ == 0) deps_.entries.update(node, [&] { ++node.in_use; });
  deps_.tree.empty_directories().set(directory, directory.emptiness);
  return {};
}

void NameOps::close_directory(Node& node) {
  if (--node.directory().listings == 0) deps_.entries.update(node, [&] { --node.in_use; });
}

// Tools copy on EXDEV, which is what the project quotas of XFS and ext4 give too.
Result<> NameOps::check_arrival(Node& node, const Link* leaving, Place place, Node* replaced) {
  const auto linked = deps_.limits.linked_bytes(node, leaving, place);
  if (!linked) return fail(EXDEV);
  const auto refusal = deps_.limits.arrival(node, place, replaced, *linked);
  if (!refusal) return {};
  deps_.limits.report(place.parent, path_of(place.parent, place.name), *refusal);
  return fail(refusal->code());
}

Result<> NameOps::check_rename(const Link& source, Place to, const Link* target, Rename how) {
  if (target == nullptr && how == Rename::kExchange) return fail(ENOENT);
  if (target != nullptr) {
    if (how == Rename::kNoReplace) return fail(EEXIST);
    if (target->node == source.node) return {};
    if (how == Rename::kReplace && has_children(*target->node)) return fail(ENOTEMPTY);
  }
  auto fits = check_arrival(*source.node, &source, to, target != nullptr ? target->node : nullptr);
  if (!fits || how != Rename::kExchange) return fits;
  return check_arrival(*target->node, target, {*source.parent, source.name()}, source.node);
}

void NameOps::drop(Link& link) {
  Node& node = *link.node;
  node.attributes.ctime = now();
  if (node.is_directory()) deps_.group_writers.forget(node);
  deps_.grouper.remove(link);
}

void NameOps::renamed(Link& link, const Node& former_parent, policy::PathHash former,
                      const Caller& caller) {
  Node& node = *link.node;
  const pid_t process = deps_.processes.of(caller.thread);
  node.attributes.ctime = now();
  deps_.regrouper.renamed(link, former);
  deps_.inference.renamed(link, former_parent, process);
  deps_.order.tiers().named(link);
  deps_.order.tiers().written(node, process, caller.thread);
  deps_.dependencies.arrived(node);
  if (node.is_directory()) deps_.group_writers.forget(node);
  note_group_writer(*link.parent, process, caller.thread);
}

// A folder with a marker is one entry while it is being filled, as a group is.
void NameOps::note_group_writer(Node& directory, pid_t process, pid_t thread) {
  Item* entry = entry_of(directory);
  const Directory* folder = entry != nullptr ? as_directory(*entry) : nullptr;
  if (folder != nullptr && (folder->is_group || folder->has_marker)) {
    deps_.group_writers.note(folder->node(), process, thread);
  }
}

}  // namespace lrufs::cache
