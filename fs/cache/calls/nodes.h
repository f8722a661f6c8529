#pragma once

#include "fs/cache/parts.h"

// Between the numbers that the kernel has and the nodes that the parts work on.
namespace lrufs::cache {

inline Result<NodeRef> node_at(const Parts& parts, InodeNumber number) {
  NodeRef node = parts.tree.find(number);
  if (!node) return fail(ESTALE);
  return node;
}

// The same for a call that the kernel makes as it walks a path.
inline Result<NodeRef> node_on_path(Parts& parts, InodeNumber number, const Caller& caller) {
  Result<NodeRef> node = node_at(parts, number);
  if (!node) parts.retries.add_walk(caller.thread);
  return node;
}

// It refers to `name`.
inline Result<Place> place_at(const Parts& parts, InodeNumber parent, std::string_view name) {
  Node* node = parts.tree.find(parent);
  if (node == nullptr) return fail(ESTALE);
  if (!node->is_directory()) return fail(ENOTDIR);
  return Place{*node, name};
}

inline Result<Place> place_on_path(Parts& parts, InodeNumber parent, std::string_view name,
                                   const Caller& caller) {
  Result<Place> place = place_at(parts, parent, name);
  if (!place && place.error().code == ESTALE) parts.retries.add_walk(caller.thread);
  return place;
}

inline Result<Place> place_at(const Parts& parts, const Name& name) {
  return place_at(parts, name.parent, name.name);
}

// The kernel asks for the size of a file that has no value at each end that a reader meets, and can
// then be told.
inline NodeInfo node_info_of(Parts& parts, const Node& node) {
  const bool is_remote = node.is(FileState::kRemote);
  std::uint32_t links = is_remote ? 1 : node.facts->names;
  if (node.is_directory() && node.has_name()) links = 2 + node.directory().subdirectories;
  return {.number = node.number,
          .attributes = node.attributes(),
          .links = links,
          .bytes = parts.tree.holes().data_bytes(node.number, node.bytes()),
          .is_watched = Dependencies::watches(node) || node.is_unreadable(),
          .is_remote = is_remote};
}

// For a reply that gives the kernel a reference to the node.
inline NodeInfo hand_out(Parts& parts, Node& node) {
  parts.tree.looked_up(node);
  return node_info_of(parts, node);
}

}  // namespace lrufs::cache
