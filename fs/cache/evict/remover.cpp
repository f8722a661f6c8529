#include "fs/cache/evict/remover.h"

#include <spdlog/spdlog.h>

#include <algorithm>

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

void Remover::remove_file(Node& node, Cause cause, Around around) {
  const NodeRef alive(&node);
  if (node.has_name() && !is_evicted(node) && !is_rejection(cause)) tell_watchers(node, {cause});
  if (node.links != nullptr && !node.evicted) remove_names(node, nullptr, {cause}, around);
  node.evicted = true;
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
  while (is_urgent() && node.link_count > 1 && !node.evicted && is_evicted(node)) {
    evict_file(node, jobs_.front().reason);
  }
}

void Remover::settle_name(Place place) {
  Link* link = is_urgent() ? deps_.tree.find(place) : nullptr;
  if (link == nullptr || !link->node->evicted) return;
  const auto job = std::ranges::find(jobs_, link->node, [](Job& each) { return each.file.get(); });
  if (job != jobs_.end()) remove_other_name(*job, *link);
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
  Link* needed = first_needed_name(node);
  if (needed != nullptr) ++survivors_;
  remove_names(node, needed, reason, Around::kSplit);
}

// Once `evicted` is set the file is out of the sums, and the store hears that a crash must remove
// it.
void Remover::remove_names(Node& node, Link* new_home, const Reason& reason, Around around) {
  const NodeRef alive(&node);
  Link& home = *node.links;
  std::vector<NameId> others;
  for (const Link* link = home.next; link != new_home; link = link->next) {
    others.push_back({link->parent->number, link->cookie});
  }
  if (!is_evicted(*home.parent)) record(home, reason, node.bytes());
  if (new_home != nullptr) {
    deps_.grouper.give_up_names_before(*new_home);
  } else {
    deps_.entries.update(node, [&] { node.evicted = true; });
  }
  unlink(home);
  if (node.links == nullptr) return;
  start({.reason = reason, .file = &node, .other_names = std::move(others), .around = around});
}

bool Remover::remove_next_name(Job& job) {
  Node& file = *job.file;
  if (job.names_passed == job.other_names.size()) {
    const bool can_be_seen = !file.evicted || file.open_file() != nullptr;
    if (file.known && can_be_seen) deps_.kernel.invalidate_attributes(file.number);
    return false;
  }
  const NameId name = job.other_names[job.names_passed++];
  const Node* parent = deps_.tree.find(name.parent);
  Link* link = parent != nullptr ? parent->directory().child_after(name.cookie - 1) : nullptr;
  if (link != nullptr && link->cookie == name.cookie && link->node == &file) {
    remove_other_name(job, *link);
  }
  return true;
}

// The name may have become needed since the job began. That is too late for an evicted file.
void Remover::remove_other_name(const Job& job, Link& link) {
  constexpr std::size_t kMostRecorded = 64;
  Node& file = *link.node;
  const bool is_needed = !may_remove_other_name(link);
  if (!file.evicted && (is_needed || &link == file.links)) return deps_.grouper.place(link);
  if (!is_evicted(*link.parent)) {
    Directory& folder = link.parent->directory();
    const bool splits = job.around == Around::kSplit;
    if (splits && !is_needed) {
      deps_.inference.losing_file(folder, job.reason.cause);
    } else if (Item* value = job.around != Around::kStays ? value_around(folder) : nullptr) {
      deps_.marks.add(*value, splits ? Cause::kLost : job.reason.cause);
    }
    if (job.names_passed < kMostRecorded) record(link, job.reason, file.bytes());
  }
  unlink(link);
}

// Most entries are small, and are gone when `evict` returns.
void Remover::start(Job job) {
  constexpr int kStepsAtOnce = 16;
  for (int count = 0; count < kStepsAtOnce; ++count) {
    if (!advance(job)) return;
  }
  if (job.stem) deps_.dirty.note_change(node_for(*deps_.stems.find(*job.stem)));
  if (job.is_urgent) ++urgent_jobs_;
  jobs_.insert(job.is_urgent ? jobs_.begin() : jobs_.end(), std::move(job));
  task_.run_soon();
}

bool Remover::advance(Job& job) {
  if (job.file) return remove_next_name(job);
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
  if (node.evicted && !node.is_directory()) return unlink(link);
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
