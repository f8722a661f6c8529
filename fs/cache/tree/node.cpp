#include "fs/cache/tree/node.h"

#include <algorithm>

#include "fs/cache/file/open_file.h"
#include "fs/cache/tree/directory.h"

namespace lrufs::cache {

static_assert(sizeof(Node) <= 104 && sizeof(Entry) <= 56 && sizeof(Link) <= 32);

Link::Owner Link::make(Node& parent, std::string_view name, std::uint64_t cookie) {
  constexpr std::uint64_t kCookieMask = (std::uint64_t{1} << 56U) - 1;
  void* memory = ::operator new(sizeof(Link) + name.size());
  Owner link(new (memory) Link{.parent = &parent,
                               .cookie = cookie & kCookieMask,
                               .length = static_cast<std::uint8_t>(name.size())});
  std::ranges::copy(name, static_cast<char*>(memory) + sizeof(Link));
  return link;
}

void Link::Free::operator()(Link* link) const {
  link->~Link();
  ::operator delete(link);
}

NodeRef Node::make(InodeNumber number, const store::Attributes& attributes,
                   std::string_view target) {
  NodeRef node(new Node{.number = number, .attributes = attributes});
  if (node->is_directory()) node->detail = std::make_unique<Directory>(*node);
  if (node->is_symlink()) node->detail = std::make_unique<Symlink>(target);
  return node;
}

const std::string& Node::target() const {
  return static_cast<const Symlink&>(*detail).target;
}

OpenFile* Node::open_file() const {
  return is_file() ? static_cast<OpenFile*>(detail.get()) : nullptr;
}

void intrusive_ptr_release(Node* node) {
  if (--node->references == 0) delete node;
}

std::string path_of(const Node& parent, std::string_view name) {
  std::size_t length = name.size();
  for (const Link* link = parent.links; link != nullptr; link = link->parent->links) {
    length += link->length + 1;
  }
  std::string path(length, '/');
  auto start = std::ranges::copy_backward(name, path.end()).out;
  for (const Link* link = parent.links; link != nullptr; link = link->parent->links) {
    start = std::ranges::copy_backward(link->name(), start - 1).out;
  }
  return path;
}

std::string path_of(const Node& node) {
  return node.links == nullptr ? std::string() : path_of(*node.links->parent, node.links->name());
}

bool drop_privileges(Node& node, const Caller& writer) {
  std::uint32_t& mode = node.attributes.mode;
  const std::uint32_t bits = mode & ((mode & S_IXGRP) != 0 ? S_ISUID | S_ISGID : S_ISUID);
  if (bits == 0 || writer.uid == 0) return false;
  mode &= ~bits;
  return true;
}

bool is_within(const Node& node, const Node& ancestor) {
  if (&node == &ancestor || ancestor.is_root()) return true;
  for (const Link* name = node.links; name != nullptr; name = name->next) {
    for (const Link* link = name; link != nullptr; link = link->parent->links) {
      if (link->parent == &ancestor) return true;
    }
  }
  return false;
}

}  // namespace lrufs::cache
