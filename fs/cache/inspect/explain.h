#pragma once

#include <string>

#include "fs/cache/parts.h"
#include "fs/cache/tree/access.h"

namespace lrufs::cache {

// All but the place in the order, which takes a Sweep to count, and the holders' names.
Explanation explanation_of(const Parts& parts, const std::string& path, const Access& access);

}  // namespace lrufs::cache
