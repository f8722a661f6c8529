#pragma once

#include <cstdint>
#include <filesystem>

#include "fs/cli/import/directory.h"
#include "fs/cli/import/plan.h"
#include "store/util/error.h"

namespace lrufs::cli {

struct Imported {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t present = 0;         // entries that the cache had already, and keeps as they were
  std::uint64_t vanished = 0;        // entries that were removed from the source meanwhile
  std::uint64_t without_xattrs = 0;  // files and folders whose extended attributes were refused
};

// Carries a plan out with ordinary file calls, and syncs the target. If it fails, it takes back
// each entry and each whole folder that it has begun and not finished. With kReplace a file
// replaces an older one of its name, and a Merge must have prepared the plan.
Result<Imported> copy_in(const ImportPlan& plan, const Directory& source,
                         const std::filesystem::path& target, const ImportProgress& progress,
                         IfPresent if_present = IfPresent::kKeep);

// Gives a folder of `target` the owner, mode, times and extended attributes of that of `source`.
Result<> copy_folder_attributes(const Directory& source, const Directory& target,
                                const std::string& folder);

// For the folders that the cache has already, `df` knows the quotas better than the rules do.
void read_quotas(ImportPlan& plan, const std::filesystem::path& target,
                 const std::filesystem::path& mount_point);

// Kept entries that the cache has already are not in its room, so they need none of it.
void discount_kept(ImportPlan& plan, const std::filesystem::path& target);

}  // namespace lrufs::cli
