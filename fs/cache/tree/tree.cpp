#include "fs/cache/tree/tree.h"

#include <unistd.h>

#include <vector>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// The pointer, in the chain of the node's names, that points at `link`; at its end for null.
Link*& slot_of(Node& node, const Link* link) {
  Link** slot = &node.links;
  while (*slot != link) slot = &(*slot)->next;
  return *slot;
}

void count_subdirectory(const Link& link, int change) {
  if (link.node->is_directory()) link.parent->directory().subdirectories += change;
}

}  // namespace

Tree::Tree(store::Store& store, Journal& journal, Loop& loop)
    : store_(store), journal_(journal), sweep_timer_(loop, [this] { sweep_nameless(); }) {
  const Timestamp time = now();
  root_ = Node::make(store::kRootInode, {.atime = time,
                                         .mtime = time,
                                         .ctime = time,
                                         .mode = S_IFDIR | 0755,
                                         .uid = ::getuid(),
                                         .gid = ::getgid()});
  root_->folder = root_.get();
  root_->known = true;
}

// Parents go first, while their subdirectories are held, so that no depth overflows the stack.
Tree::~Tree() {
  emptied_.clear();
  std::vector<NodeRef> directories{std::move(root_)};
  while (!directories.empty()) {
    const NodeRef node = std::move(directories.back());
    directories.pop_back();
    if (node->directory().subdirectories > 0) {
      for (const Link* link : node->directory().children) {
        if (link->node->is_directory()) directories.push_back(link->node);
      }
    }
    node->detail.reset();
  }
}

Node* Tree::find(std::string_view path) const {
  Node* node = root_.get();
  while (node != nullptr && !path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty() || name == ".") continue;
    const Link* link = node->is_directory() ? node->directory().children.find(name) : nullptr;
    node = link != nullptr ? link->node.get() : nullptr;
  }
  return node;
}

void Tree::walk(const Node& directory, const std::function<void(Node&)>& visit) {
  std::vector<const Node*> pending{&directory};
  while (!pending.empty()) {
    const Node* parent = pending.back();
    pending.pop_back();
    for (const Link* link : parent->directory().children) {
      visit(*link->node);
      if (link->node->is_directory()) pending.push_back(link->node.get());
    }
  }
}

void Tree::restore(Node& parent, std::string_view name, Node& node) {
  attach(parent.directory().children.append(parent, name), node);
}

void Tree::add(Node& parent, std::string_view name, Node& node) {
  attach(parent.directory().children.add(parent, name), node);
  date(parent);
  journal_.changed(node);
}

void Tree::move(Link& link, Node& parent, std::string_view name) {
  Link& moved = parent.directory().children.add(parent, name);
  moved.node = link.node;
  moved.next = link.next;
  slot_of(*link.node, &link) = &moved;
  count_subdirectory(link, -1);
  count_subdirectory(moved, +1);
  unmark_emptied(parent);
  date(*link.parent);
  date(parent);
  journal_.changed(*moved.node);
  link.parent->directory().children.take(link);
}

void Tree::exchange(Link& first, Link& second) {
  for (const Link* link : {&first, &second}) count_subdirectory(*link, -1);
  std::swap(slot_of(*first.node, &first), slot_of(*second.node, &second));
  std::swap(first.next, second.next);
  std::swap(first.node, second.node);
  for (const Link* link : {&first, &second}) {
    count_subdirectory(*link, +1);
    date(*link->parent);
    journal_.changed(*link->node);
  }
}

NodeRef Tree::remove(Link& link) {
  NodeRef node = link.node;
  slot_of(*node, &link) = link.next;
  --node->link_count;
  count_subdirectory(link, -1);
  date(*link.parent);
  link.parent->directory().children.take(link);

  journal_.changed(*node);
  if (node->is_directory()) unmark_emptied(*node);
  if (!node->has_name()) let_go(*node);
  return node;
}

void Tree::let_go(Node& node) {
  constexpr std::uint64_t kBytesPerSweep = 4U << 20U;
  if (node.known) nameless_.emplace(&node, Nameless{&node});
  collect(node);
  if (node.has_contents) unswept_bytes_ += node.bytes();
  if (unswept_bytes_ < kBytesPerSweep) return;
  sweep_timer_.cancel();
  sweep_timer_.set({});
}

void Tree::looked_up(Node& node) {
  ++node.lookups;
  node.known = true;
}

void Tree::forget(Node& node, std::uint64_t count) {
  node.lookups -= static_cast<std::uint32_t>(count);
  if (node.lookups != 0 || node.is_root()) return;
  node.known = false;
  if (node.has_name()) return;
  collect(node);
  nameless_.erase(&node);
}

// An open that found a name just before a rename replaced it must still get the old contents, so
// they last while the kernel knows the node. An evicted file is simply a miss.
void Tree::collect(Node& node) {
  if (!node.has_contents || node.has_name() || node.open_file() != nullptr) return;
  if (node.known && !node.evicted) return sweep_timer_.set(std::chrono::seconds(1));
  store_.discard(node.number);
  node.has_contents = false;
  journal_.changed(node);
}

// An O_PATH descriptor or an inotify watch keeps a node known, but must not keep uncounted bytes.
void Tree::sweep_nameless() {
  unswept_bytes_ = 0;
  for (auto& [node, nameless] : nameless_) {
    if (!node->has_contents || node->open_file() != nullptr) continue;
    if (std::exchange(nameless.lingers, true)) node->evicted = true;
    collect(*node);
  }
}

void Tree::mark_emptied(Node& directory, Timestamp when) {
  unmark_emptied(directory);
  directory.directory().emptied_at = when;
  emptied_.push_back(directory.directory());
}

void Tree::unmark_emptied(Node& directory) {
  Directory& detail = directory.directory();
  if (!detail.is_linked()) return;
  emptied_.erase(emptied_.iterator_to(detail));
  detail.emptied_at = 0;
}

void Tree::attach(Link& link, Node& node) {
  link.node = &node;
  slot_of(node, nullptr) = &link;
  ++node.link_count;
  count_subdirectory(link, +1);
  unmark_emptied(*link.parent);
}

void Tree::date(Node& directory) {
  directory.attributes.mtime = directory.attributes.ctime = now();
  journal_.changed(directory);
}

}  // namespace lrufs::cache
