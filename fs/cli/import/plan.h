#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "fs/cli/import/directory.h"
#include "fs/cli/import/source.h"
#include "policy/rules.h"
#include "store/util/error.h"

namespace lrufs::cli {

// What will be one entry of the cache, or a special file. It is imported whole or not at all, since
// a tool would take a part of it for the whole.
struct Bundle {
  std::vector<SourceItem> items;  // a folder before what is in it
  std::uint64_t size = 0;
  std::int64_t last_use = 0;  // the latest access or change in it or its whole folder, in ns
  bool is_entry = false;
  bool kept = false;
};

// Paths from the source's root, which itself is "".
using FolderSet = std::set<std::string>;

// Under the default rules, each outermost folder that is no collection is a whole folder, and a
// tool may trust that all of it is there. The source itself is one only by a marker, since --force
// asks for a part of it.
struct ImportPlan {
  std::vector<SourceItem> folders;  // outside groups; a folder before those in it
  std::vector<Bundle> bundles;      // oldest use first
  FolderSet collections;
  std::map<std::string, std::uint64_t> quotas;  // the bytes that each such path has room for

  // Those of `quotas` that are above a path, the innermost last.
  [[nodiscard]] std::vector<std::string> quotas_above(const std::string& path) const;
};

// Gets a line that tells how far the work is. If it fails, so does the work.
using ImportProgress = std::function<Result<>(const std::function<std::string()>& line)>;

// Sorts all in `source` into the entries that it will make beneath `target`, a path from the
// cache's root.
Result<ImportPlan> plan_import(const Directory& source, const std::filesystem::path& target,
                               policy::Rules& rules, const ImportProgress& progress);

}  // namespace lrufs::cli
