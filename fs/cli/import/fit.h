#pragma once

#include <cstdint>

#include "fs/cli/import/plan.h"
#include "fs/control/request.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Fails, naming the limit, if the plan does not fit.
Result<> require_fit(const ImportPlan& plan, const control::Room& room);
// Drops what the cache would reject or evict anyway, and never a part of a whole folder. Gives the
// number of entries dropped.
std::uint64_t trim_to_fit(ImportPlan& plan, const control::Room& room);

}  // namespace lrufs::cli
