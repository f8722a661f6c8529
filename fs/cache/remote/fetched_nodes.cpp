#include "fs/cache/remote/fetched_nodes.h"

#include "fs/util/clock.h"

namespace lrufs::cache {

Metadata fetched_metadata(const Node& parent, mode_t mode) {
  const Timestamp time = now();
  return {time, time, time, S_IFREG | mode, parent.metadata.uid, parent.metadata.gid};
}

NodeRef make_file_to_fetch(Parts& parts, const Metadata& metadata, std::uint64_t size) {
  NodeRef node = Node::make(parts.store.new_inode(), metadata);
  parts.entries.edit(*node, [&](NodeFacts& facts) {
    facts.size = size;
    facts.state = FileState::kRemote;
  });
  return node;
}

// Files that are fetched one by one can be evicted one by one.
void add_fetched(Parts& parts, Place place, Node& file) {
  parts.perform({}, [&](Operation& operation) {
    parts.entries.edit(file, [](NodeFacts& facts) { facts.apply(FileEvent::kFetched); });
    parts.inference.split(place.parent.directory(), FolderKind::kAddedToLater);
    parts.names.inherit_acls(place.parent, file);
    parts.names.add(place, file);
    parts.kernel.invalidate_attributes(place.parent.number);
    operation.shield(file);
  });
}

NodeRef add_fetched_directory(Parts& parts, Place place) {
  return parts.perform({}, [&](Operation& operation) {
    const Metadata& parent = place.parent.metadata;
    if (!parts.names.check_new(place, parent.mode, 0)) return NodeRef();
    NodeRef made =
        parts.names.new_node(place.parent, {.mode = parent.mode}, {parent.uid, parent.gid});
    parts.inference.made_without_process(made->directory());
    parts.names.add(place, *made);
    parts.kernel.invalidate_attributes(place.parent.number);
    operation.shield(*made);
    return made;
  });
}

}  // namespace lrufs::cache
