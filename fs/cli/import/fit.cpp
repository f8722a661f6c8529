#include "fs/cli/import/fit.h"

#include <fmt/format.h>

#include <cerrno>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fs/report/words.h"
#include "policy/budget.h"

namespace lrufs::cli {
namespace {

policy::Usage usage_of(const Bundle& bundle) {
  return {bundle.size, bundle.is_entry ? 1U : 0U, bundle.items.size()};
}

bool fits_in(const policy::Usage& demand, const control::Room& room) {
  return demand.bytes <= room.bytes && demand.entries <= room.entries &&
         demand.inodes <= room.inodes;
}

std::set<std::string> folders_above(const Bundle& bundle, const std::set<std::string>& among) {
  std::set<std::string> folders;
  for (const SourceItem& item : bundle.items) {
    for (auto end = item.path.find('/'); end != std::string::npos;
         end = item.path.find('/', end + 1)) {
      if (among.contains(item.path.substr(0, end))) folders.insert(item.path.substr(0, end));
    }
  }
  return folders;
}

}  // namespace

Result<> require_fit(const ImportPlan& plan, const control::Room& room) {
  const auto misfit = [](std::string_view what, const std::string& need, const std::string& limit,
                         std::string_view flag) {
    return fail(ENOSPC, fmt::format("{} {}, and the cache has room for {}; resize its {}, or give "
                                    "--force to import the most recent that fit",
                                    what, need, limit, flag));
  };
  policy::Usage demand{.inodes = plan.folders.size()};
  for (const Bundle& bundle : plan.bundles) demand += usage_of(bundle);
  using report::count_text;
  using report::size_text;
  if (demand.bytes > room.bytes) {
    return misfit("the source holds", size_text(demand.bytes),
                  fmt::format("{}, which is {} less", size_text(room.bytes),
                              size_text(demand.bytes - room.bytes)),
                  "--max-size");
  }
  if (demand.entries > room.entries) {
    return misfit("the source holds", count_text(demand.entries, "entry", "entries"),
                  count_text(room.entries), "--max-entries");
  }
  if (demand.inodes > room.inodes) {
    return misfit("the source holds", count_text(demand.inodes) + " files and folders",
                  count_text(room.inodes), "--max-inodes");
  }
  for (const Bundle& bundle : plan.bundles) {
    if (bundle.size <= room.entry_bytes) continue;
    return misfit(bundle.items.front().path + " is an entry of", size_text(bundle.size),
                  "entries of " + size_text(room.entry_bytes), "--max-entry-size");
  }
  return {};
}

std::uint64_t trim_to_fit(ImportPlan& plan, const control::Room& room) {
  std::vector<bool> taken(plan.bundles.size());
  policy::Usage demand;
  std::set<std::string> unused_folders;
  for (const SourceItem& folder : plan.folders) unused_folders.insert(folder.path);
  // First what eviction would spare, then the rest from the newest until the cache is full.
  for (const bool spared : {true, false}) {
    for (std::size_t index = plan.bundles.size(); index-- > 0;) {
      const Bundle& bundle = plan.bundles[index];
      if ((bundle.kept || !bundle.is_entry) != spared || bundle.size > room.entry_bytes) continue;
      const std::set<std::string> folders = folders_above(bundle, unused_folders);
      policy::Usage with_it = demand;
      with_it += usage_of(bundle);
      with_it.inodes += folders.size();
      taken[index] = fits_in(with_it, room);
      if (taken[index]) {
        demand = with_it;
        for (const std::string& folder : folders) unused_folders.erase(folder);
      } else if (!spared) {
        break;
      }
    }
  }
  if (demand.inodes + unused_folders.size() > room.inodes) {
    std::erase_if(plan.folders,
                  [&](const auto& folder) { return unused_folders.contains(folder.path); });
  }
  std::vector<Bundle> fitting;
  for (std::size_t index = 0; index < taken.size(); ++index) {
    if (taken[index]) fitting.push_back(std::move(plan.bundles[index]));
  }
  plan.bundles = std::move(fitting);
  return taken.size() - plan.bundles.size();
}

}  // namespace lrufs::cli
