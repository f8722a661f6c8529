#include "fs/cache/evict/remover.h"

#include <spdlog/spdlog.h>

#include "fs/util/clock.h"

namespace lrufs::cache {

Remover::Remover(const Parts& parts)
    : parts_(parts), slice_timer_(parts.loop, [this] { free_slice(); }) {}

void Remover::evict(Entry& entry, Cause cause) {
  parts_.meter.evicted(entry, cause, now());
  if (entry.kind == EntryKind::kGroup) {
    evict_group(entry, cause);
  } else if (entry.kind != EntryKind::kStem) {
    remove_file(*entry.anchor, cause);
  } else {
    for (const NodeRef& file : parts_.grouper.files_of(entry)) evict_file(*file, entry, cause);
  }
  trim_emptied_directories();
}

void Remover::remove_file(Node& node, Cause cause) {
  const NodeRef alive(&node);
  node.evicted = true;
  if (node.links != nullptr) record(node, cause, node.bytes());
  while (node.links != nullptr) unlink(*node.links);
  parts_.grouper.place(node);
  parts_.tree.collect(node);
  if (node.open_file() != nullptr) parts_.kernel.forget_attributes(node);
}

// A file that another group or stem also needs loses only its other names, and moves there.
void Remover::evict_file(Node& node, const Entry& entry, Cause cause) {
  std::vector<Link*> unneeded;
  for (Link* link = node.links; link != nullptr; link = link->next) {
    if (node.link_count == 1 || !parts_.grouper.is_needed_elsewhere(*link, entry)) {
      unneeded.push_back(link);
    }
  }
  if (unneeded.size() == node.link_count || unneeded.empty()) return remove_file(node, cause);
  for (Link* link : unneeded) unlink(*link);
  parts_.grouper.place(node);
  if (node.known) parts_.kernel.forget_attributes(node);
}

// Removing the directory's name is the one step that counts, also for the store: loading frees
// whatever the root no longer leads to.
void Remover::evict_group(Entry& group, Cause cause) {
  const NodeRef directory(group.anchor);
  for (const NodeRef& file : parts_.grouper.linked_files_of(group)) evict_file(*file, group, cause);
  parts_.ledger.set_standing(group, Entry::Standing::kEvicted);
  parts_.ledger.retire(group);
  record(*directory, cause, group.bytes);
  parts_.fillers.group_left(group);
  unlink(*directory->links);
  parts_.grouper.disown(*directory);
  evicted_directories_.push_back(directory);
  free_slice();
}

void Remover::free_slice() {
  constexpr int kNamesPerSlice = 256;
  for (int count = 0; count < kNamesPerSlice && !evicted_directories_.empty(); ++count) {
    const NodeRef directory = evicted_directories_.back();
    const Children& children = directory->directory().children;
    if (children.empty()) {
      evicted_directories_.pop_back();
      directory->evicted = true;
      if (directory->links != nullptr) parts_.tree.remove(*directory->links);
      parts_.grouper.place(*directory);
    } else if (Link& link = children.newest(); link.node->is_directory()) {
      evicted_directories_.push_back(link.node);
    } else {
      if (link.node->link_count == 1) link.node->evicted = true;
      const NodeRef file = parts_.tree.remove(link);
      parts_.grouper.place(*file);
      if (file->has_name() && file->known) parts_.kernel.forget_attributes(*file);
    }
  }
  if (!evicted_directories_.empty()) slice_timer_.set({});
}

void Remover::finish() {
  while (!evicted_directories_.empty()) free_slice();
}

bool Remover::remove_emptied_directory() {
  for (std::size_t left = parts_.tree.emptied_count(); left > 0; --left) {
    const NodeRef directory(&parts_.tree.oldest_emptied());
    if (directory->holds > 0) {
      parts_.tree.mark_emptied(*directory, now());
      continue;
    }
    directory->evicted = true;
    unlink(*directory->links);
    parts_.grouper.place(*directory);
    return true;
  }
  return false;
}

void Remover::trim_emptied_directories() {
  constexpr std::size_t kMostEmptied = 65536;
  while (parts_.tree.emptied_count() > kMostEmptied && remove_emptied_directory()) {
  }
}

void Remover::record(const Node& node, Cause cause, std::uint64_t size) {
  for (const Link* link = node.links; link != nullptr; link = link->next) {
    std::string path = path_of(*link->parent, link->name());
    spdlog::debug("removed {} ({} bytes)", path, size);
    parts_.ties.cut(path, cause);
    parts_.history.record({std::move(path), cause, now(), size});
  }
}

void Remover::unlink(Link& link) {
  Node& parent = *link.parent;
  ++removals_;
  if (link.node->known) {
    parts_.kernel.forget_name(parent, link.name());
  } else if (link.node->is_directory() && parent.known) {
    parts_.kernel.forget_attributes(parent);  // its link count drops
  }
  parts_.tree.remove(link);
  if (parent.directory().children.empty() && !parent.is_root() && parent.entry == nullptr &&
      !parent.kept) {
    parts_.tree.mark_emptied(parent, now());
  }
}

}  // namespace lrufs::cache
