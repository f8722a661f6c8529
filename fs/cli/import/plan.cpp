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

// A group's bundle begins with its folder, and may end with hard links from elsewhere.
bool is_in_group(const SourceItem& item, const Bundle& bundle) {
  const SourceItem& top = bundle.items.front();
  return S_ISDIR(top.status.mode) && (item.path + '/').starts_with(top.path + '/');
}

// Numbers the whole folders, and gives each one's bundles the last use of all of it.
void mark_whole_folders(ImportPlan& plan, const FolderSet& collections, bool is_root_whole) {
  std::map<std::string, std::size_t> numbers;
  const auto mark = [&](SourceItem& item) {
    const std::string path = S_ISDIR(item.status.mode) ? item.path + '/' : item.path;
    if (const auto folder = is_root_whole ? "" : whole_folder_above(path, collections)) {
      item.whole_folder = numbers.emplace(*folder, numbers.size()).first->second;
    }
  };
  std::ranges::for_each(plan.folders, mark);
  std::map<std::size_t, std::int64_t> last_uses;
  for (Bundle& bundle : plan.bundles) {
    for (SourceItem& item : bundle.items) {
      if (bundle.is_beneath_marker || !is_in_group(item, bundle)) mark(item);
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
    Place place{.scope = rules_.root(), .can_be_whole = false};
    for (const std::filesystem::path& name : target) place = enter(place, name, "");
    const std::optional<FileStatus> root = read_status(source_.open("", O_PATH));
    if (!root) return fail_system(errno, "cannot read " + source_.describe(""));
    if (Result<> walked = walk({"", *root}, place); !walked) return fail(walked.error());
    std::ranges::stable_sort(plan_.bundles, {}, &Bundle::last_use);
    if (!place.group && rules_.has_defaults()) {
      const FolderSet collections = find_collections(std::move(arrivals_), ruled_);
      mark_whole_folders(plan_, collections,
                         ruled_.marked.contains("") && !collections.contains(""));
      plan_.collections.assign(collections.begin(), collections.end());
      std::ranges::stable_sort(plan_.bundles, {}, &Bundle::last_use);
    }
    return std::move(plan_);
  }

 private:
  // What the rules say of a folder.
  struct Place {
    policy::Scope scope{};
    std::optional<std::size_t> group;  // its bundle
    bool can_be_whole = true;
    bool is_marked = false;       // it has a marker, or a folder above it has
    bool overrides_keep = false;  // as FolderInference does
  };
  using Stems = std::map<std::pair<policy::RuleId, std::string>, std::size_t>;

  std::size_t new_bundle() {
    plan_.bundles.emplace_back();
    return plan_.bundles.size() - 1;
  }

  Place enter(const Place& parent, const std::string& name, const std::filesystem::path& path) {
    const policy::DirectoryVerdict verdict = rules_.directory(parent.scope, name);
    const bool kept = keeps(verdict.keep, parent);
    Place place = parent;
    place.scope = verdict.scope;
    place.overrides_keep = parent.is_marked;
    if (verdict.group) {
      place.group = new_bundle();
      plan_.bundles.back() = {
          .is_entry = true, .kept = kept, .is_beneath_marker = parent.is_marked};
      if (rules_.is_users(verdict.group)) ruled_.split.insert(path.parent_path());
    }
    place.can_be_whole = !place.group && !verdict.split && !kept;
    if (rules_.is_users(verdict.split)) ruled_.split_despite_markers.insert(path);
    if (verdict.split || verdict.quota) ruled_.split.insert(path);
    if (verdict.quota) {
      std::uint64_t& room = plan_.quotas.try_emplace(path, verdict.quota_size).first->second;
      room = std::min(room, verdict.quota_size);
    }
    return place;
  }

  [[nodiscard]] bool keeps(std::optional<policy::RuleId> rule, const Place& place) const {
    return rule && !(place.overrides_keep && rules_.is_default(rule));
  }

  void find_marker(const std::filesystem::path& folder, const FolderContents& contents,
                   Place& place) {
    const auto has = [&](const policy::MarkerName& marker) {
      const auto found = contents.find(marker.name);
      if (found == contents.end()) return false;
      return S_ISDIR(found->second.mode) ||
             (!marker.is_directory &&
              !rules_.is_default(rules_.file(place.scope, marker.name).keep));
    };
    if (!place.can_be_whole || !rules_.marker(has)) return;
    ruled_.marked.insert(folder);
    place.is_marked = true;
    place.overrides_keep |= !folder.filename().native().starts_with('.');
  }

  Result<> walk(const SourceItem& parent, Place place) {
    const std::filesystem::path folder = parent.path;
    const Result<FolderContents> contents = read_folder(open_item(source_, parent));
    if (!contents) {
      return fail_system(contents.error().code, "cannot read " + source_.describe(folder));
    }
    find_marker(folder, *contents, place);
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
      const Place inside = enter(place, name, item.path);
      (inside.group ? plan_.bundles[*inside.group].items : plan_.folders).push_back(item);
      going = walk(item, inside);
    }
    return going;
  }

  void add_file(SourceItem item, const policy::FileVerdict& verdict, const Place& place,
                const FolderContents& siblings, Stems& stems) {
    const FileStatus& status = item.status;
    const std::filesystem::path path = item.path;
    const bool is_file = S_ISREG(status.mode);
    const auto linked = bundle_of_link_.find(status.identity);
    const bool is_new = linked == bundle_of_link_.end();

    // A file that has no stem is keyed as its sidecars would be.
    policy::StemKey key =
        verdict.stem_among([&](const std::string& name) { return siblings.contains(name); })
            .value_or(policy::sidecar_stem_of(path.filename().native()));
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
    // A tag that came without the rest would leave its folder standing as a shell.
    if (!rules_.is_default(verdict.keep) || path.filename() != "CACHEDIR.TAG") {
      bundle.kept |= keeps(verdict.keep, place);
      note_arrival(item, place);
    }
    if (rules_.splits_folder(verdict)) ruled_.split.insert(path.parent_path());
    if (rules_.is_users(verdict.split)) ruled_.split_despite_markers.insert(path.parent_path());
    bundle.items.push_back(std::move(item));
  }

  // No folder in a group is a collection, so a file there counts as one in the group's parent.
  void note_arrival(const SourceItem& item, const Place& place) {
    std::optional<Arrival> arrival = arrival_of(item);
    if (!arrival) return;
    if (place.group && !plan_.bundles[*place.group].items.empty()) {
      arrival->path = plan_.bundles[*place.group].items.front().path;
    }
    arrivals_.push_back(std::move(*arrival));
  }

  const Directory& source_;
  policy::Rules& rules_;
  const ImportProgress& progress_;
  ImportPlan plan_;
  std::vector<Arrival> arrivals_;
  RuledFolders ruled_;
  std::map<std::pair<dev_t, ino_t>, std::size_t> bundle_of_link_;
  std::uint64_t found_ = 0;
};

}  // namespace

std::vector<std::string> ImportPlan::quotas_above(const std::string& path) const {
  std::vector<std::string> found;
  for (std::size_t end = 0; end != std::string::npos; end = path.find('/', end + 1)) {
    if (quotas.contains(path.substr(0, end))) found.push_back(path.substr(0, end));
  }
  return found;
}

Result<ImportPlan> plan_import(const Directory& source, const std::filesystem::path& target,
                               policy::Rules& rules, const ImportProgress& progress) {
  return Planner(source, rules, progress).plan(target);
}

}  // namespace lrufs::cli
