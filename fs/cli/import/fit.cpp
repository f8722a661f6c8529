#include "fs/cli/import/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fs/report/words.h"
#include "policy/budget.h"

namespace lrufs::cli {
namespace {

std::uint32_t count_of(const auto& items) {
  return static_cast<std::uint32_t>(items.size());
}

policy::Usage usage_of(const Bundle& bundle) {
  return {bundle.size, bundle.is_entry ? 1U : 0U, count_of(bundle.items)};
}

bool fits_in(const policy::Usage& demand, const control::Room& room) {
  return demand.bytes <= room.bytes && demand.entries <= room.entries &&
         demand.inodes <= room.inodes;
}

void add_folders_above(const Bundle& bundle, const std::set<std::string>& among,
                       std::set<std::string>& folders) {
  for (const SourceItem& item : bundle.items) {
    for (auto end = item.path.find('/'); end != std::string::npos;
         end = item.path.find('/', end + 1)) {
      if (among.contains(item.path.substr(0, end))) folders.insert(item.path.substr(0, end));
    }
  }
}

using QuotaDemand = std::map<std::string, std::uint64_t>;

// A file that is linked beneath two quotas becomes a copy in each.
void add_to_quotas(const ImportPlan& plan, const Bundle& bundle, QuotaDemand& demand) {
  if (plan.quotas.empty()) return;
  std::set<std::string> folders;
  for (const SourceItem& item : bundle.items) {
    for (std::string& folder : plan.quotas_above(item.path)) folders.insert(std::move(folder));
  }
  for (const std::string& folder : folders) demand[folder] += bundle.size;
}

// Chooses the bundles that fit. Those of a whole folder are chosen together or not at all.
class Selection {
 public:
  Selection(ImportPlan& plan, const control::Room& room)
      : plan_(plan), room_(room), taken_(plan.bundles.size()), unused_folders_(all_folders()) {
    for (std::size_t index = 0; index < plan.bundles.size(); ++index) {
      for (const SourceItem& item : plan.bundles[index].items) {
        if (item.whole_folder) untaken_whole_folders_[*item.whole_folder].insert(index);
      }
    }
  }

  // First what eviction would spare, then the rest from the newest until the cache is full.
  void choose() {
    for (std::size_t index = taken_.size(); index-- > 0;) {
      const Bundle& bundle = plan_.bundles[index];
      if (bundle.kept || (!bundle.is_entry && !in_untaken_folder(bundle))) take({index});
    }
    std::set<std::size_t> tried;
    for (std::size_t index = taken_.size(); index-- > 0;) {
      const Bundle& bundle = plan_.bundles[index];
      if (!bundle.kept && bundle.is_entry && !in_untaken_folder(bundle) &&
          take({index}) == Taken::kNoRoomLeft) {
        return;
      }
      for (const SourceItem& item : bundle.items) {
        if (!item.whole_folder || !tried.insert(*item.whole_folder).second) continue;
        const Taken taken = take(untaken_whole_folders_[*item.whole_folder]);
        if (taken == Taken::kNoRoomLeft) return;
        if (taken == Taken::kYes) untaken_whole_folders_.erase(*item.whole_folder);
      }
    }
  }

  // Leaves only the chosen in the plan, and gives the number of bundles dropped.
  std::uint64_t apply() {
    const auto is_left_out = [this](const SourceItem& item) { return is_untaken(item); };
    const std::set<std::string> folders = all_folders();
    std::set<std::string> needed;
    std::vector<Bundle> fitting;
    for (std::size_t index = 0; index < taken_.size(); ++index) {
      if (!taken_[index]) continue;
      Bundle& bundle = fitting.emplace_back(std::move(plan_.bundles[index]));
      if (!bundle.kept) std::erase_if(bundle.items, is_left_out);  // its links in other folders
      add_folders_above(bundle, folders, needed);
    }
    const bool has_spare_inodes = demand_.inodes + unused_folders_.size() <= room_.inodes;
    std::erase_if(plan_.folders, [&](const SourceItem& folder) {
      return !needed.contains(folder.path) && (!has_spare_inodes || is_left_out(folder));
    });
    plan_.bundles = std::move(fitting);
    return taken_.size() - plan_.bundles.size();
  }

 private:
  enum class Taken { kYes, kTooLarge, kNoRoomLeft };

  [[nodiscard]] std::set<std::string> all_folders() const {
    std::set<std::string> folders;
    for (const SourceItem& folder : plan_.folders) folders.insert(folder.path);
    return folders;
  }

  [[nodiscard]] bool is_untaken(const SourceItem& item) const {
    return item.whole_folder && untaken_whole_folders_.contains(*item.whole_folder);
  }

  [[nodiscard]] bool in_untaken_folder(const Bundle& bundle) const {
    return std::ranges::any_of(bundle.items, [this](const auto& item) { return is_untaken(item); });
  }

  Taken take(const std::set<std::size_t>& indexes) {
    policy::Usage usage;
    std::set<std::string> folders;
    QuotaDemand of_quotas;
    for (const std::size_t index : indexes) {
      if (taken_[index]) continue;
      const Bundle& bundle = plan_.bundles[index];
      if (bundle.size > room_.entry_bytes) return Taken::kTooLarge;
      usage += usage_of(bundle);
      add_folders_above(bundle, unused_folders_, folders);
      add_to_quotas(plan_, bundle, of_quotas);
    }
    for (const auto& [folder, bytes] : of_quotas) {
      if (quota_demand_[folder] + bytes > plan_.quotas.at(folder)) return Taken::kTooLarge;
    }
    usage.inodes += count_of(folders);
    if (!fits_in(usage, room_)) return Taken::kTooLarge;
    usage += demand_;
    if (!fits_in(usage, room_)) return Taken::kNoRoomLeft;
    demand_ = usage;
    for (const auto& [folder, bytes] : of_quotas) quota_demand_[folder] += bytes;
    for (const std::size_t index : indexes) taken_[index] = true;
    for (const std::string& folder : folders) unused_folders_.erase(folder);
    return Taken::kYes;
  }

  ImportPlan& plan_;
  const control::Room& room_;
  std::vector<bool> taken_;
  std::set<std::string> unused_folders_;
  std::map<std::size_t, std::set<std::size_t>> untaken_whole_folders_;  // with their bundles
  policy::Usage demand_;
  QuotaDemand quota_demand_;
};

}  // namespace

Result<> require_fit(const ImportPlan& plan, const control::Room& room) {
  const auto misfit = [](std::string_view what, const std::string& need, const std::string& limit,
                         std::string_view flag) {
    return fail(ENOSPC, fmt::format("{} {}, and the cache has room for {}; raise its {}, or give "
                                    "--force to import the most recent that fit",
                                    what, need, limit, flag));
  };
  policy::Usage demand{.inodes = count_of(plan.folders)};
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
  QuotaDemand of_quotas;
  for (const Bundle& bundle : plan.bundles) add_to_quotas(plan, bundle, of_quotas);
  for (const auto& [folder, bytes] : of_quotas) {
    if (bytes <= plan.quotas.at(folder)) continue;
    return misfit((folder.empty() ? "the source" : folder) + " holds", size_text(bytes),
                  size_text(plan.quotas.at(folder)) + " there", "quota");
  }
  return {};
}

std::uint64_t trim_to_fit(ImportPlan& plan, const control::Room& room) {
  Selection selection(plan, room);
  selection.choose();
  return selection.apply();
}

}  // namespace lrufs::cli
