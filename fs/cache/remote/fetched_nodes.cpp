#include "fs/cache/remote/fetched_nodes.h"

#include "fs/util/clock.h"

namespace lrufs::cache {

store::Attributes fetched_attributes(const Node& parent, const remote::FileInfo& file) {
  const Timestamp time = now();
  const store::Attributes& owner = parent.attributes;
  return {file.size, time, time, time, S_IFREG | file.mode, owner.uid, owner.gid};
}

// Files that are fetched one by one can be evicted one by one.
void add_fetched(Parts& parts, Place place, Node& file) {
  parts.inference.split(place.parent.directory(), FolderKind::kAddedToLater);
  parts.names.add(place, file);
  parts.kernel.invalidate_attributes(place.parent.number);
}

NodeRef add_fetched_directory(Parts& parts, Place place) {
  const store::Attributes& parent = place.parent.attributes;
  const auto made = parts.names.make(place, {.mode = parent.mode}, {parent.uid, parent.gid});
  parts.kernel.invalidate_attributes(place.parent.number);
  return made.value_or(nullptr);
}

}  // namespace lrufs::cache
