#include "fs/cache/tree/tree.h"

#include <unistd.h>

#include <utility>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

using Emptiness = Directory::Emptiness;

// Puts `link` among the node's names, before `next`, or last if that is null.
void insert_name(Node& node, Link& link, Link* next) {
  link.node = &node;
  link.next = next;
  if (node.links == nullptr) {
    node.links = link.previous = &link;
    return;
  }
  Link*& back = (next != nullptr ? next : node.links)->previous;
  link.previous = std::exchange(back, &link);
  (next == node.links ? node.links : link.previous->next) = &link;
}

void erase_name(Link& link) {
  Node& node = *link.node;
  (link.next != nullptr ? link.next : node.links)->previous = link.previous;
  (&link == node.links ? node.links : link.previous->next) = link.next;
}

}  // namespace

Tree::Tree(store::Store& store, DirtyNodes& dirty, EventLoop& loop)
    : store_(store), dirty_(dirty), linger_timer_(loop, [this] { free_lingering(); }) {
  const Timestamp time = now();
  root_ = Node::make(store::kRootInode, {.atime = time,
                                         .mtime = time,
                                         .ctime = time,
                                         .mode = S_IFDIR | 0755,
                                         .uid = ::getuid(),
                                         .gid = ::getgid()});
  looked_up(*root_);
}

Node* Tree::find(InodeNumber number) const {
  const auto found = nodes_.find(number);
  return found != nodes_.end() ? found->second.get() : nullptr;
}

Node* Tree::find(std::string_view path) const {
  Node* node = root_.get();
  while (node != nullptr && !path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty() || name == ".") continue;
    const Link* link = names_.find(*node, name);
    node = link != nullptr ? link->node : nullptr;
  }
  return node;
}

void Tree::set_target(Node& symlink, std::string_view target) {
  constexpr std::size_t kLongestInMemory = 512;
  constexpr std::size_t kMostInMemory = 12U << 20U;
  if (target.size() <= kLongestInMemory && target_bytes_ < kMostInMemory) {
    symlink.detail = std::make_unique<Symlink>(target);
    target_bytes_ += sizeof(Symlink) + target.size();
    return;
  }
  store_.put_attachment(symlink.number, target);
  symlink.has_attachment = true;
  dirty_.note_change(symlink);
}

void Tree::set_xattrs(Node& node, Xattrs all) {
  if (node.is_directory()) folder_acls_.set(node.number, all.take_acls().attachment());
  const std::string attachment = all.attachment();
  if (node.has_attachment || !attachment.empty()) store_.put_attachment(node.number, attachment);
  node.has_attachment = !attachment.empty();
}

bool Tree::restore(Place place, Node& node) {
  Link::Owner link = Link::make(place.parent, place.name, ++last_cookie_);
  if (!names_.insert(*link)) return false;
  attach(std::move(link), node);
  return true;
}

void Tree::set_cookie(Link& link, std::uint64_t cookie) {
  auto& children = link.parent->directory().children;
  if (children.contains(cookie)) return;
  children.erase(&link);
  link.cookie_ = cookie & Link::kLastCookie;
  children.insert(&link);
}

Link& Tree::add(Place place, Node& node) {
  restore(place, node);
  touch(place.parent);
  dirty_.note_change(node);
  return *node.links->previous;
}

Link& Tree::move(Link& link, Place place) {
  Node& node = *link.node;
  Link& moved = *Link::make(place.parent, place.name, ++last_cookie_).release();
  names_.insert(moved);
  insert_name(node, moved, &link);
  enter(moved);
  touch(place.parent);
  dirty_.note_change(node);
  leave(link);
  return moved;
}

void Tree::exchange(Link& first, Link& second) {
  struct Position {
    Node* node;
    Link* next;
  };
  const auto take_out = [](Link& link) {
    erase_name(link);
    if (link.node->is_directory()) --link.parent->directory().subdirectories;
    return Position{link.node, link.next};
  };
  const auto put_in = [this](Link& link, const Position& at) {
    insert_name(*at.node, link, at.next);
    if (at.node->is_directory()) ++link.parent->directory().subdirectories;
    touch(*link.parent);
    dirty_.note_change(*at.node);
    dirty_.note_name(link, at.node);
  };
  const Position of_first = take_out(first);
  put_in(first, take_out(second));
  put_in(second, of_first);
}

void Tree::remove(Link& link) {
  const NodeRef node(link.node);
  leave(link);
  dirty_.note_change(*node);
  if (node->is_directory()) empty_.set(node->directory(), Emptiness::kNone);
  collect(*node);
}

void Tree::put_first(Link& link) {
  Node& node = *link.node;
  erase_name(link);
  insert_name(node, link, node.links);
  dirty_.note_change(node);
}

void Tree::put_last(Link& link) {
  erase_name(link);
  insert_name(*link.node, link, nullptr);
  dirty_.note_change(*link.node);
}

void Tree::looked_up(Node& node) {
  ++node.lookups;
  node.known = true;
  index(node);
}

void Tree::forget(Node& node, std::uint64_t count) {
  if (node.presumed) count = std::min<std::uint64_t>(count, node.lookups);
  node.lookups -= static_cast<std::uint32_t>(count);
  if (node.lookups != 0 || node.is_root() || (node.presumed && node.has_name())) return;
  node.known = node.was_cached = false;
  collect(node);
}

// An open that found a name just before a rename replaced it must still get the old contents, so
// they last while the kernel knows the node. An evicted file is simply a miss.
void Tree::collect(Node& node) {
  constexpr std::uint64_t kMostUnlinkedBytes = 4U << 20U;
  if (node.has_name() || node.open_file() != nullptr) return;
  if (node.is_directory() && node.directory().is_leaving()) return;
  if (!node.known || node.facts->evicted || node.expired) {
    free_contents(node);
  } else if (node.has_contents) {
    unlinked_.emplace_back(&node);
    unlinked_bytes_ += node.bytes();
    const bool is_much = unlinked_bytes_ >= kMostUnlinkedBytes;
    if (is_much) linger_timer_.cancel();
    linger_timer_.set(std::chrono::seconds(is_much ? 0 : 1));
  }
  // No FORGET comes for a node that the kernel never knew.
  if (node.presumed && node.lookups == 0 && !node.has_contents) node.known = false;
  if (node.known || !node.indexed_) return;
  node.indexed_ = false;
  if (node.is_directory()) folder_acls_.set(node.number, {});
  if (const std::string* target = node.target()) target_bytes_ -= sizeof(Symlink) + target->size();
  nodes_.erase(InodeNumber{node.number});
}

void Tree::attach(Link::Owner link, Node& node) {
  insert_name(node, *link, nullptr);
  index(node);
  enter(*link.release());
  if (node.is_directory() && node.directory().children.empty()) {
    empty_.set(node.directory(), Emptiness::kEmpty);
  }
}

void Tree::enter(Link& link) {
  Directory& directory = link.parent->directory();
  directory.children.insert(directory.children.end(), &link);
  dirty_.note_name(link, link.node);
  if (link.node->is_directory()) ++directory.subdirectories;
  empty_.set(directory, Emptiness::kNone);
}

void Tree::leave(Link& link) {
  const Link::Owner owner(&link);
  Node& parent = *link.parent;
  Directory& directory = parent.directory();
  erase_name(link);
  names_.erase(link);
  dirty_.note_name(link, nullptr);
  directory.children.erase(&link);
  if (link.node->is_directory()) --directory.subdirectories;
  if (directory.children.empty() && parent.links != nullptr) {
    empty_.set(directory, Emptiness::kEmpty);
  }
  touch(parent);
}

void Tree::index(Node& node) {
  if (node.indexed_) return;
  node.indexed_ = true;
  nodes_.emplace_hint(nodes_.end(), node.number, &node);
}

void Tree::touch(Node& directory) {
  directory.metadata.mtime = directory.metadata.ctime = now();
  dirty_.note_change(directory);
}

void Tree::free_contents(Node& node) {
  holes_.cut(node.number, 0);
  if (!node.has_contents && !node.has_attachment) return;
  if (node.has_contents) store_.discard(node.number);
  if (node.has_attachment) store_.put_attachment(node.number, {});
  node.has_contents = node.has_attachment = false;
  dirty_.note_change(node);
}

// An O_PATH descriptor or an inotify watch keeps a node known, but must not keep uncounted bytes.
void Tree::free_lingering() {
  unlinked_bytes_ = 0;
  for (const NodeRef& node : std::exchange(lingering_, std::exchange(unlinked_, {}))) {
    if (!node->has_contents || node->has_name() || node->open_file() != nullptr) continue;
    node->expired = true;
    collect(*node);
  }
  if (!lingering_.empty()) linger_timer_.set(std::chrono::seconds(1));
}

}  // namespace lrufs::cache
