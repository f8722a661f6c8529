#pragma once

#include <cstdint>
#include <filesystem>

#include "fs/cli/import/plan.h"
#include "store/util/error.h"

namespace lrufs::cli {

struct Imported {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t present = 0;   // entries that the cache had already, and keeps as they were
  std::uint64_t vanished = 0;  // entries that left the source meanwhile
};

// Carries a plan out with ordinary file calls. If it fails, it takes back the entry that it was at.
Result<Imported> copy_in(const ImportPlan& plan, const std::filesystem::path& source,
                         const std::filesystem::path& target, const ImportProgress& progress);

// Kept entries that the cache has already are not in its room, so they need none of it.
void discount_held(ImportPlan& plan, const std::filesystem::path& target);

}  // namespace lrufs::cli
