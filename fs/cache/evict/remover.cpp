#include "fs/cache/evict/remover.h"

#include <spdlog/spdlog.h>

#include "fs/cache/evict/protection.h"
#include "fs/util/clock.h"

namespace lrufs::cache {

bool Remover::evict(Item& entry, const Reason& reason) {
  if (!may_remove(entry, reason.cause)) return false;
  deps_.counters.evicted(entry, reason.cause, now());
  tell_watchers(entry, reason);
  deps_.inference.evicting(entry, reason.cause);

  if (entry.is_stem) {
    deps_.entries.update(entry, [&] {
      entry.evicted = true;
      as_container(entry)->evicting.set(true);
    });
    start({.reason = reason, .stem = entry.number});
  } else if (Node& node = *as_node(entry); node.is_directory()) {
    evict_directory(node, reason);
  } else {
    evict_file(node, reason);
  }
  return true;
}

void Remover::remove_file(Node& node, Cause cause) {
  const NodeRef alive(&node);
  if (node.has_name() && !is_evicted(node) && !is_rejection(cause)) tell_watchers(node, {cause});
  node.evicted = true;
  if (node.links != nullptr) {
    remove_names(node, {cause}, [](const Link& /*link*/) { return true; });
  }
  deps_.tree.collect(node);
  if (node.open_file() != nullptr) deps_.kernel.invalidate_attributes(node.number);
}

bool Remover::remove_empty(Node& directory) {
  if (!may_remove_empty(directory)) return false;
  directory.evicted = true;
  unlink(*directory.links);
  return true;
}

void Remover::settle_fate(Node& node) {
  while (is_urgent() && node.link_count > 1 && is_evicted(node)) {
    evict_file(node, jobs_.front().reason);
  }
}

bool Remover::step() {
  if (jobs_.empty()) return false;
  const auto job = jobs_.begin();
  if (!advance(*job)) jobs_.erase(job);
  return true;
}

// Removing the directory's name is the one step that counts, also for the store: loading frees
// whatever the root no longer leads to. With kept files in it the name must stay, and the store
// hears that the folder is marked.
void Remover::evict_directory(Node& directory, const Reason& reason) {
  const NodeRef alive(&directory);
  Directory& folder = directory.directory();
  Job job{.reason = reason,
          .spares_kept = !folder.is_group && (folder.sums.kept > 0 || folder.had_kept_name)};
  job.is_urgent = job.spares_kept || folder.sums.linked > 0;
  job.names.enter(directory);

  record(*directory.links, reason, folder.sums.total.bytes);
  deps_.group_writers.evicted(directory);
  deps_.entries.update(directory, [&] { folder.evicting.set(true); });
  deps_.dirty.note_change(directory);
  if (!job.spares_kept) {
    directory.evicted = true;
    unlink(*directory.links);
  }
  start(std::move(job));
}

// A file that is kept under another name, or that another entry needs, moves there.
void Remover::evict_file(Node& node, const Reason& reason) {
  const NodeRef alive(&node);
  const std::uint64_t home = node.links->cookie;
  remove_names(node, reason, [&](const Link& link) {
    if (link.cookie == home) return true;
    if (!may_remove_other_name(link)) return false;
    if (!is_evicted(*link.parent))
      deps_.inference.losing_file(link.parent->directory(), reason.cause);
    return true;
  });
  if (node.links == nullptr) return;
  ++survivors_;
  if (node.known) deps_.kernel.invalidate_attributes(node.number);
}

void Remover::remove_names(Node& node, const Reason& reason,
                           absl::FunctionRef<bool(const Link&)> may_go) {
  constexpr int kMostRecorded = 64;
  int count = 0;
  NodeRef parent;
  deps_.grouper.remove_names(node, [&]() -> Link* {
    if (parent) note_if_emptied(*parent);
    Link* link = node.links;
    if (link == nullptr || !may_go(*link)) return nullptr;
    if (node.link_count == 1) node.evicted = true;
    parent = link->parent;
    if (!is_evicted(*parent)) {
      if (++count <= kMostRecorded) record(*link, reason, node.bytes());
      invalidate(*link);
    }
    return link;
  });
}

// Most entries are small, and are gone when `evict` returns.
void Remover::start(Job job) {
  constexpr int kStepsAtOnce = 16;
  for (int count = 0; count < kStepsAtOnce; ++count) {
    if (!advance(job)) return;
  }
  if (job.stem) deps_.dirty.note_change(node_for(*deps_.stems.find(*job.stem)));
  jobs_.insert(job.is_urgent ? jobs_.begin() : jobs_.end(), std::move(job));
  task_.run_soon();
}

bool Remover::advance(Job& job) {
  if (job.tethered_to) {
    Node* symlink = deps_.dependencies.take_tether_to(*job.tethered_to);
    Item* entry = symlink != nullptr && !is_evicted(*symlink) ? entry_of(*symlink) : nullptr;
    if (entry != nullptr && !is_protected(*entry, Cause::kLost)) {
      deps_.marks.add(*entry, job.reason.cause);
    }
    return symlink != nullptr;
  }
  if (job.stem) {
    const auto is_left = [&] {
      const Stem* stem = deps_.stems.find(*job.stem);
      return stem != nullptr && stem->evicting;
    };
    if (is_left()) evict_file(node_for(*deps_.stems.find(*job.stem)), job.reason);
    return is_left();
  }
  job.names.step(
      deps_.tree, [&](Link& link, std::monostate /*note*/) { visit(job, link); },
      [&](Node& directory, std::monostate /*note*/) { leave(job, directory); });
  return !job.names.is_done();
}

void Remover::visit(Job& job, Link& link) {
  Node& node = *link.node;
  if (job.spares_kept && !may_remove_from_folder(link)) return;
  if (node.is_directory()) {
    if (!job.spares_kept) {  // cut off from above, so that no step costs more for lying deep
      node.evicted = true;
      deps_.entries.move(node, nullptr);
    }
    return job.names.enter(node);
  }
  if (&link == node.links) return evict_file(node, job.reason);
  unlink(link);
  if (node.known) deps_.kernel.invalidate_attributes(node.number);
}

void Remover::leave(const Job& job, Node& directory) {
  const NodeRef alive(&directory);
  Directory& folder = directory.directory();
  if (job.names.is_done()) {
    deps_.entries.update(directory, [&] { folder.evicting.set(false); });
    deps_.dirty.note_change(directory);
  }
  if (directory.links == nullptr) return deps_.tree.collect(directory);
  if (!folder.children.empty() || (job.spares_kept && directory.kept)) return;
  directory.evicted = true;
  unlink(*directory.links);
}

void Remover::tell_watchers(Item& item, const Reason& reason) {
  Watchers& watchers = deps_.history.watchers();
  if (watchers.empty()) return;
  const Node& node = node_for(item);
  watchers.tell({path_of(node), reason.cause, now(), share_of(item).total.bytes,
                 node.is_directory(), reason.by},
                &node);
}

void Remover::record(const Link& link, const Reason& reason, std::uint64_t size) {
  std::string path = path_of(*link.parent, link.name());
  spdlog::debug("removed {} ({} bytes)", path, size);
  if (deps_.dependencies.has_tether_to(path)) {
    jobs_.push_front({.reason = reason, .tethered_to = path});
    task_.run_soon();
  }
  deps_.history.record(
      {std::move(path), reason.cause, now(), size, link.node->is_directory(), reason.by});
}

void Remover::unlink(Link& link) {
  const NodeRef parent(link.parent);
  if (!is_evicted(*parent)) invalidate(link);
  deps_.grouper.remove(link);
  note_if_emptied(*parent);
}

void Remover::invalidate(const Link& link) {
  ++removals_;
  if (link.node->known) {
    deps_.kernel.invalidate_name(link.parent->number, link.name());
  } else if (link.node->is_directory() && link.parent->known) {
    deps_.kernel.invalidate_attributes(link.parent->number);  // its link count drops
  }
}

// A folder with a quota was set up on purpose, and its user may be unable to make it again.
void Remover::note_if_emptied(Node& directory) {
  using enum Directory::Emptiness;
  if (directory.directory().emptiness == kEmpty && !directory.directory().has_quota) {
    deps_.tree.empty_directories().set(directory.directory(), kEmptiedByEviction);
  }
}

}  // namespace lrufs::cache
