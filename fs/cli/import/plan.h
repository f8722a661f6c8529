#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/control/request.h"
#include "policy/rules.h"
#include "store/descriptor.h"
#include "store/error.h"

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

// The names under which an entry is built in the target folder. A default rule makes a group of a
// folder with the first, so that it counts as the one entry that it will be.
std::string draft_name(std::size_t index);
bool is_draft_name(std::string_view name);

// The rules that a daemon printed, as it applies them.
Result<policy::Rules> rules_from_text(std::string_view text, std::string_view mount_point);

// Opens for reading, and leaves the access time alone if this user may.
Descriptor open_unnoticed(const std::filesystem::path& path, int flags);

// Sorts all in `source` into the entries that it will make beneath `target`, a path from the
// cache's root.
Result<ImportPlan> plan_import(const std::filesystem::path& source,
                               const std::filesystem::path& target, policy::Rules& rules,
                               const ImportProgress& progress);

// Fails, naming the limit, if the plan does not fit.
Result<> require_fit(const ImportPlan& plan, const control::Room& room);
// Drops what the cache would reject or evict anyway. Gives the number of entries dropped.
std::uint64_t trim_to_fit(ImportPlan& plan, const control::Room& room);

}  // namespace lrufs::cli
