#include "fs/cache/tree/node.h"

#include <algorithm>

#include "fs/cache/tree/directory.h"
#include "fs/cache/tree/open_file.h"

namespace lrufs::cache {

static_assert(sizeof(Node) <= 136 && sizeof(Link) <= 40);

Link::Owner Link::make(Node& parent, std::string_view name, std::uint64_t cookie) {
  void* memory = ::operator new(sizeof(Link) + name.size());
  Owner link(new (memory) Link);
  link->parent = &parent;
  link->cookie_ = cookie & kLastCookie;
  link->length_ = static_cast<std::uint8_t>(name.size());
  std::ranges::copy(name, static_cast<char*>(memory) + sizeof(Link));
  return link;
}

void Link::Free::operator()(Link* link) const {
  link->~Link();
  ::operator delete(link);
}

NodeRef Node::make(InodeNumber number, const Metadata& metadata) {
  NodeRef node(new Node);
  node->number = number;
  node->metadata = metadata;
  if (node->is_directory()) node->detail = std::make_unique<Directory>(*node);
  return node;
}

store::Attributes Node::attributes() const {
  const auto& [atime, mtime, ctime, mode, uid, gid, rdev] = metadata;
  return {facts->size, atime, mtime, ctime, mode, uid, gid, rdev};
}

Metadata metadata_of(const store::Attributes& attributes) {
  const auto& [size, atime, mtime, ctime, mode, uid, gid, rdev] = attributes;
  return {atime, mtime, ctime, mode, uid, gid, rdev};
}

const std::string* Node::target() const {
  return is_symlink() && detail ? &static_cast<const Symlink&>(*detail).target : nullptr;
}

OpenFile* Node::open_file() const {
  return facts->is_open_file ? static_cast<OpenFile*>(detail.get()) : nullptr;
}

const Orphan* Node::orphan() const {
  return is_file() && !facts->is_open_file ? static_cast<Orphan*>(detail.get()) : nullptr;
}

void intrusive_ptr_release(Node* node) {
  if (--node->references == 0) delete node;
}

std::string path_of(const Node& parent, std::string_view name) {
  std::size_t length = name.size();
  for (const Link* link = parent.links; link != nullptr; link = link->parent->links) {
    length += link->name().size() + 1;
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

bool drop_privileges(Node& node, const Caller& caller) {
  std::uint32_t& mode = node.metadata.mode;
  const std::uint32_t bits = mode & ((mode & S_IXGRP) != 0 ? S_ISUID | S_ISGID : S_ISUID);
  if (bits == 0 || !caller.drops_privileges || node.is_directory()) return false;
  mode &= ~bits;
  return true;
}

bool is_within(const Node& node, const Node& ancestor) {
  const Node* at = &node;
  while (at != nullptr && at != &ancestor) at = at->parent();
  return at != nullptr;
}

}  // namespace lrufs::cache
