#pragma once

#include <functional>

#include "fs/cache/parts.h"

namespace lrufs::cache {

// Gathers the statistics of the local cache: at once, or in slices if it has very many folders.
void survey_stats(Parts& parts, const Access& access, std::function<void(Stats)> done);

}  // namespace lrufs::cache
