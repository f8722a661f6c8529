#pragma once

#include "fs/cache/parts.h"
#include "store/remote/object.h"

// How what the bucket has becomes a part of the tree. It belongs to the owner of the directory
// above: owning it would let whoever can merely look into a directory change it.
namespace lrufs::cache {

store::Attributes fetched_attributes(const Node& parent, const remote::FileInfo& file);

// Gives a downloaded file its name. Neither of these evicts.
void add_fetched(Parts& parts, Place place, Node& file);
// Null if the limits refuse it.
NodeRef add_fetched_directory(Parts& parts, Place place);

}  // namespace lrufs::cache
