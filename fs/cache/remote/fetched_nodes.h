#pragma once

#include "fs/cache/parts.h"
#include "store/remote/object.h"

// How what the bucket has becomes a part of the tree. It belongs to the owner of the directory
// above: owning it would let whoever can merely look into a directory change it.
namespace lrufs::cache {

Metadata fetched_metadata(const Node& parent, mode_t mode);
// A file of this size, which has no name and no bytes yet.
NodeRef make_file_to_fetch(Parts& parts, const Metadata& metadata, std::uint64_t size);

// Gives a downloaded file its name, and evicts for it.
void add_fetched(Parts& parts, Place place, Node& file);
// Null if the limits refuse it.
NodeRef add_fetched_directory(Parts& parts, Place place);

}  // namespace lrufs::cache
