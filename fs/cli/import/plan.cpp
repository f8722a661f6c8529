#include "fs/cli/import/plan.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "fs/cli/import/drafts.h"
#include "fs/cli/import/source.h"
#include "fs/report/report.h"
#include "fs/report/words.h"

namespace lrufs::cli {
namespace {

std::int64_t last_use_of(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {
    constexpr std::int64_t kFarthest = 9'000'000'000;  // seconds that still fit
    return std::clamp<std::int64_t>(time.tv_sec, -kFarthest, kFarthest) * 1'000'000'000 +
           time.tv_nsec;
  };
  return std::max(nanoseconds(status.st_atim), nanoseconds(status.st_mtim));
}

class Planner {
 public:
  Planner(std::filesystem::path source, policy::Rules& rules, const ImportProgress& progress)
      : source_(std::move(source)), rules_(rules), progress_(progress) {}

  Result<ImportPlan> plan(const std::filesystem::path& target) && {
    Place place{.scope = rules_.root()};
    for (const std::filesystem::path& name : target) place = enter(place, name);
    if (Result<> walked = walk({}, place); !walked) return fail(walked.error());
    std::ranges::stable_sort(plan_.bundles, {}, &Bundle::last_use);
    return std::move(plan_);
  }

 private:
  // What the rules say of a folder.
  struct Place {
    policy::Scope scope{};
    std::optional<std::size_t> group;  // its bundle
  };
  using Stems = std::map<std::pair<policy::RuleId, std::string>, std::size_t>;

  std::size_t new_bundle() {
    plan_.bundles.emplace_back();
    return plan_.bundles.size() - 1;
  }

  Place enter(const Place& parent, const std::string& name) {
    const policy::DirectoryVerdict verdict = rules_.directory(parent.scope, name);
    if (!verdict.group) return {verdict.scope, parent.group};
    const std::size_t group = new_bundle();
    plan_.bundles[group].is_entry = true;
    plan_.bundles[group].kept = verdict.keep.has_value();
    return {verdict.scope, group};
  }

  Result<> walk(const std::filesystem::path& folder, const Place& place) {
    const Result<FolderContents> contents = read_folder(source_ / folder);
    if (!contents) return fail(contents.error());
    found_ += contents->size();
    Result<> going =
        progress_([&] { return "Found " + report::count_text(found_, "file", "files"); });
    Stems stems;
    for (auto each = contents->begin(); going && each != contents->end(); ++each) {
      const auto& [name, status] = *each;
      if (folder.empty() && (name == report::kStatusFolder || is_draft_name(name))) continue;
      SourceItem item{folder / name, status};
      if (!S_ISDIR(status.st_mode)) {
        add_file(std::move(item), rules_.file(place.scope, name), place, *contents, stems);
        continue;
      }
      const Place inside = enter(place, name);
      (inside.group ? plan_.bundles[*inside.group].items : plan_.folders).push_back(item);
      going = walk(item.path, inside);
    }
    return going;
  }

  void add_file(SourceItem item, const policy::FileVerdict& verdict, const Place& place,
                const FolderContents& siblings, Stems& stems) {
    const struct stat& status = item.status;
    const bool is_file = S_ISREG(status.st_mode);
    const std::pair identity(status.st_dev, status.st_ino);
    const auto linked = bundle_of_link_.find(identity);
    const bool is_new = linked == bundle_of_link_.end();

    // A file that has no stem is keyed as its sidecars would be.
    policy::StemKey key =
        verdict.stem_among([&](const std::string& name) { return siblings.contains(name); })
            .value_or(
                policy::sidecar_stem_of(std::filesystem::path(item.path).filename().native()));
    const auto stem = stems.find({key.rule, key.text});

    std::size_t index = 0;
    if (place.group) {
      index = *place.group;
    } else if (stem != stems.end()) {
      index = stem->second;
    } else {
      index = is_new ? new_bundle() : linked->second;
      stems.emplace(std::pair(key.rule, std::move(key.text)), index);
    }
    if (status.st_nlink > 1) bundle_of_link_.emplace(identity, index);

    Bundle& bundle = plan_.bundles[index];
    if (is_file && is_new) bundle.size += status.st_size;
    bundle.last_use = std::max(bundle.last_use, last_use_of(status));
    bundle.is_entry |= is_file || S_ISLNK(status.st_mode);
    bundle.kept |= verdict.keep.has_value();
    bundle.items.push_back(std::move(item));
  }

  std::filesystem::path source_;
  policy::Rules& rules_;
  const ImportProgress& progress_;
  ImportPlan plan_;
  std::map<std::pair<dev_t, ino_t>, std::size_t> bundle_of_link_;
  std::uint64_t found_ = 0;
};

}  // namespace

Result<ImportPlan> plan_import(const std::filesystem::path& source,
                               const std::filesystem::path& target, policy::Rules& rules,
                               const ImportProgress& progress) {
  return Planner(source, rules, progress).plan(target);
}

}  // namespace lrufs::cli
