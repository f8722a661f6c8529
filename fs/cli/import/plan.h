#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "policy/rules.h"
#include "store/util/error.h"

namespace lrufs::cli {

struct SourceItem {
  std::string path;  // from the source's root
  struct stat status{};
};

// What will be one entry of the cache, or a special file. It is imported whole or not at all, since
// a tool would take a part of it for the whole.
struct Bundle {
  std::vector<SourceItem> items;  // a folder before what is in it
  std::uint64_t size = 0;
  std::int64_t last_use = 0;  // the latest access or change of a file, in nanoseconds
  bool is_entry = false;
  bool kept = false;
};

struct ImportPlan {
  std::vector<SourceItem> folders;  // outside groups; a folder before those in it
  std::vector<Bundle> bundles;      // oldest use first
};

// Gets a line that tells how far the work is. If it fails, so does the work.
using ImportProgress = std::function<Result<>(const std::function<std::string()>& line)>;

// Sorts all in `source` into the entries that it will make beneath `target`, a path from the
// cache's root.
Result<ImportPlan> plan_import(const std::filesystem::path& source,
                               const std::filesystem::path& target, policy::Rules& rules,
                               const ImportProgress& progress);

}  // namespace lrufs::cli
