#pragma once

#include "fs/cache/parts.h"

namespace lrufs::cache {

// What `df` shows for a node: its innermost quota, or else the whole cache.
Space space_at(const Parts& parts, Node& node);

}  // namespace lrufs::cache
