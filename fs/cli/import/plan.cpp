#include "fs/cli/import/plan.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <optional>
#include <utility>

#include "fs/cli/import/collections.h"
#include "fs/cli/import/drafts.h"
#include "fs/report/report.h"
#include "fs/report/words.h"

namespace lrufs::cli {
namespace {

std::int64_t last_use_of(const FileStatus& status) {
  return std::max(nanoseconds_of(status.accessed), nanoseconds_of(status.modified));
}

// The outermost folder, among the item and those above it, that is no collection.
std::optional<std::string> whole_folder_of(const SourceItem& item,
                                           const std::vector<std::string>& collections) {
  const std::string path = S_ISDIR(item.status.mode) ? item.path + '/' : item.path;
  for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    if (!std::ranges::binary_search(collections, path.substr(0, end))) return path.substr(0, end);
  }
  return std::nullopt;
}

// A group's bundle begins with its folder, and may end with hard links from elsewhere.
bool is_in_group(const SourceItem& item, const Bundle& bundle) {
  const SourceItem& top = bundle.items.front();
  return S_ISDIR(top.status.mode) && (item.path + '/').starts_with(top.path + '/');
}

// Numbers the whole folders, and gives each one's bundles the last use of all of it.
void mark_whole_folders(ImportPlan& plan) {
  std::map<std::string, std::size_t> numbers;
  const auto mark = [&](SourceItem& item) {
    if (const auto folder = whole_folder_of(item, plan.collections)) {
      item.whole_folder = numbers.try_emplace(*folder, numbers.size()).first->second;
    }
  };
  std::ranges::for_each(plan.folders, mark);
  std::map<std::size_t, std::int64_t> last_uses;
  for (Bundle& bundle : plan.bundles) {
    for (SourceItem& item : bundle.items) {
      if (!is_in_group(item, bundle)) mark(item);
      if (!item.whole_folder) continue;
      std::int64_t& last_use = last_uses[*item.whole_folder];
      last_use = std::max(last_use, bundle.last_use);
    }
  }
  for (Bundle& bundle : plan.bundles) {
    for (const SourceItem& item : bundle.items) {
      if (!item.whole_folder) continue;
      bundle.last_use = std::max(bundle.last_use, last_uses[*item.whole_folder]);
    }
  }
}

class Planner {
 public:
  Planner(const Directory& source, policy::Rules& rules, const ImportProgress& progress)
      : source_(source), rules_(rules), progress_(progress) {}

  Result<ImportPlan> plan(const std::filesystem::path& target) && {
    Place place{.scope = rules_.root()};
    for (const std::filesystem::path& name : target) place = enter(place, name);
    const std::optional<FileStatus> root = read_status(source_.open("", O_PATH));
    if (!root) return fail_system(errno, "cannot read " + source_.describe(""));
    if (Result<> walked = walk({"", *root}, place); !walked) return fail(walked.error());
    std::ranges::stable_sort(plan_.bundles, {}, &Bundle::last_use);
    if (!place.group && !rules_.source().default_rules.empty()) {
      plan_.collections = find_collections(std::move(arrivals_));
      mark_whole_folders(plan_);
      std::ranges::stable_sort(plan_.bundles, {}, &Bundle::last_use);
    }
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

  Result<> walk(const SourceItem& parent, const Place& place) {
    const std::filesystem::path folder = parent.path;
    const Result<FolderContents> contents = read_folder(open_item(source_, parent));
    if (!contents) {
      return fail_system(contents.error().code, "cannot read " + source_.describe(folder));
    }
    found_ += contents->size();
    Result<> going =
        progress_([&] { return "Found " + report::count_text(found_, "file", "files"); });
    Stems stems;
    for (auto each = contents->begin(); going && each != contents->end(); ++each) {
      const auto& [name, status] = *each;
      if (folder.empty() && (name == report::kStatusFolder || is_draft_name(name))) continue;
      SourceItem item{folder / name, status};
      if (!S_ISDIR(status.mode)) {
        add_file(std::move(item), rules_.file(place.scope, name), place, *contents, stems);
        continue;
      }
      const Place inside = enter(place, name);
      (inside.group ? plan_.bundles[*inside.group].items : plan_.folders).push_back(item);
      going = walk(item, inside);
    }
    return going;
  }

  void add_file(SourceItem item, const policy::FileVerdict& verdict, const Place& place,
                const FolderContents& siblings, Stems& stems) {
    const FileStatus& status = item.status;
    const bool is_file = S_ISREG(status.mode);
    const auto linked = bundle_of_link_.find(status.identity);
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
    if (status.links > 1) bundle_of_link_.emplace(status.identity, index);

    Bundle& bundle = plan_.bundles[index];
    if (is_file && is_new) bundle.size += status.size;
    bundle.last_use = std::max(bundle.last_use, last_use_of(status));
    bundle.is_entry |= is_file || S_ISLNK(status.mode);
    bundle.kept |= verdict.keep.has_value();
    if (std::optional<Arrival> arrival = arrival_of(item)) {
      // No folder in a group is a collection, so the file counts as one in the group's parent.
      if (place.group && !bundle.items.empty()) arrival->path = bundle.items.front().path;
      arrivals_.push_back(std::move(*arrival));
    }
    bundle.items.push_back(std::move(item));
  }

  const Directory& source_;
  policy::Rules& rules_;
  const ImportProgress& progress_;
  ImportPlan plan_;
  std::vector<Arrival> arrivals_;
  std::map<std::pair<dev_t, ino_t>, std::size_t> bundle_of_link_;
  std::uint64_t found_ = 0;
};

}  // namespace

Result<ImportPlan> plan_import(const Directory& source, const std::filesystem::path& target,
                               policy::Rules& rules, const ImportProgress& progress) {
  return Planner(source, rules, progress).plan(target);
}

}  // namespace lrufs::cli
