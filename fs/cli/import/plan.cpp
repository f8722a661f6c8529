#include "fs/cli/import/plan.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "fs/cli/import/collections.h"
#include "fs/cli/import/drafts.h"
#include "fs/report/report.h"
#include "fs/report/words.h"
#include "policy/growth.h"
#include "policy/roles.h"

namespace lrufs::cli {
namespace {

std::int64_t last_use_of(const FileStatus& status) {
  return std::max(nanoseconds_of(status.accessed), nanoseconds_of(status.modified));
}

// The outermost folder that the item is, or is in, and that is no collection.
std::optional<std::string> whole_folder_of(const SourceItem& item, const FolderSet& collections) {
  const std::string path = S_ISDIR(item.status.mode) ? item.path + '/' : item.path;
  for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    if (!collections.contains(path.substr(0, end))) return path.substr(0, end);
  }
  return std::nullopt;
}

// Numbers the whole folders, and gives each one's bundles the last use of all of it.
void mark_whole_folders(ImportPlan& plan, bool is_root_whole) {
  std::map<std::string, std::size_t> numbers;
  const auto mark = [&](SourceItem& item) {
    if (const auto folder = is_root_whole ? "" : whole_folder_of(item, plan.collections)) {
      item.whole_folder = numbers.emplace(*folder, numbers.size()).first->second;
    }
  };
  std::ranges::for_each(plan.folders, mark);
  std::map<std::size_t, std::int64_t> last_uses;
  for (Bundle& bundle : plan.bundles) {
    for (SourceItem& item : bundle.items) {
      mark(item);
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
  std::ranges::stable_sort(plan.bundles, {}, [](const Bundle& bundle) {
    return std::pair(bundle.last_use, bundle.items.front().whole_folder);
  });
}

auto types_in(const FolderContents& contents) {
  return [&contents](std::string_view name) {
    const auto found = contents.find(std::string(name));
    if (found == contents.end()) return policy::NameType::kAbsent;
    return S_ISDIR(found->second.mode) ? policy::NameType::kDirectory : policy::NameType::kFile;
  };
}

class Planner {
 public:
  Planner(const Directory& source, const policy::Rules& rules, const ImportProgress& progress)
      : source_(source), rules_(rules), progress_(progress) {}

  Result<ImportPlan> plan(const std::filesystem::path& target) && {
    const std::optional<FileStatus> status = read_status(source_.open("", O_PATH));
    if (!status) return fail_system(errno, "cannot read " + source_.describe(""));
    const Result<FolderContents> contents = read({"", *status});
    if (!contents) return fail(contents.error());
    Folder root{.role = policy::root_role(rules_)};
    for (const std::filesystem::path& name : target.parent_path()) root = enter(root, name, "", {});
    if (!target.empty()) root = enter(root, target.filename(), "", *contents);
    if (Result<> walked = walk(root, *contents); !walked) return fail(walked.error());
    std::erase_if(plan_.bundles, [](const Bundle& bundle) { return bundle.items.empty(); });
    std::ranges::stable_sort(plan_.bundles, {}, &Bundle::last_use);
    if (rules_.has_defaults() && !root.group) {
      mark_whole_folders(plan_,
                         root.is_marked && !target.empty() && !plan_.collections.contains(""));
    }
    return std::move(plan_);
  }

 private:
  struct Folder {
    std::filesystem::path path;
    policy::FolderRole role;
    std::optional<std::size_t> group;  // its bundle
    // What the names in it and beneath it have shown so far.
    bool is_parted = false;
    bool is_parted_despite_marker = false;
    bool is_marked = false;
    std::uint64_t values = 0;
  };
  using Stems = std::map<std::pair<policy::RuleId, std::string>, std::size_t>;

  std::size_t new_bundle(Bundle bundle = {}) {
    plan_.bundles.push_back(std::move(bundle));
    return plan_.bundles.size() - 1;
  }

  Result<FolderContents> read(const SourceItem& folder) {
    Result<FolderContents> contents = read_folder(open_item(source_, folder));
    if (!contents) {
      return fail_system(contents.error().code, "cannot read " + source_.describe(folder.path));
    }
    found_ += contents->size();
    const auto line = [&] { return "Found " + report::count_text(found_, "file", "files"); };
    return progress_(line).and_then([&] { return std::move(contents); });
  }

  Folder enter(const Folder& parent, const std::string& name, const std::filesystem::path& path,
               const FolderContents& contents) {
    const policy::FolderRuling ruling =
        policy::classify_folder(rules_, parent.role, name, types_in(contents));
    const policy::FolderRole& role = ruling.role;
    if (ruling.quota) {
      std::uint64_t& room = plan_.quotas.try_emplace(path, ruling.quota_size).first->second;
      room = std::min(room, ruling.quota_size);
    }
    return {
        .path = path,
        .role = role,
        .group = role.is_group ? new_bundle({.is_entry = true, .kept = role.kept}) : parent.group,
        .is_parted = ruling.parts.has_value(),
        .is_parted_despite_marker = role.parts_marked,
        .is_marked = role.has_marker,
        .values = role.is_value ? 1U : 0U};
  }

  Result<> walk(Folder& folder, const FolderContents& contents) {
    const std::size_t earlier = arrivals_.size();
    Stems stems;
    for (const auto& [name, status] : contents) {
      if (folder.path.empty() && (name == report::kStatusFolder || is_draft_name(name))) continue;
      SourceItem item{folder.path / name, status};
      if (!S_ISDIR(status.mode)) {
        add_file(std::move(item), name, folder, contents, stems);
      } else if (Result<> added = add_folder(item, name, folder); !added) {
        return added;
      }
    }
    if (rules_.has_defaults() && !folder.group &&
        is_collection(folder, std::span(arrivals_).subspan(earlier))) {
      plan_.collections.insert(folder.path);
    }
    if (folder.path.filename() == policy::kBytecodeFolder) arrivals_.resize(earlier);
    return {};
  }

  static bool is_collection(const Folder& folder, std::span<Arrival> arrivals) {
    const policy::FolderRole& role = folder.role;
    if (role.is_split || role.kept || folder.is_parted_despite_marker) return true;
    return !folder.is_marked && (folder.is_parted || folder.values > 1 || has_grown(arrivals));
  }

  Result<> add_folder(const SourceItem& item, const std::string& name, Folder& parent) {
    const Result<FolderContents> contents = read(item);
    if (!contents) return fail(contents.error());
    Folder folder = enter(parent, name, item.path, *contents);
    (folder.group ? plan_.bundles[*folder.group].items : plan_.folders).push_back(item);
    Result<> walked = walk(folder, *contents);
    parent.is_parted |= folder.is_parted && name != policy::kBytecodeFolder;
    parent.is_parted_despite_marker |= folder.is_parted_despite_marker;
    parent.is_marked |= folder.role.marks_parent;
    parent.values += folder.values;
    return walked;
  }

  void add_file(SourceItem item, const std::string& name, Folder& folder,
                const FolderContents& siblings, Stems& stems) {
    const policy::FileRole role =
        policy::classify_file(rules_, folder.role, name, types_in(siblings));
    const FileStatus& status = item.status;
    const bool is_file = S_ISREG(status.mode);
    const auto linked = bundle_of_link_.find(status.identity);
    const bool is_new = linked == bundle_of_link_.end();
    policy::StemKey key = role.stem.value_or(policy::sidecar_stem_of(name));
    const auto stem = stems.find({key.rule, key.text});

    std::size_t index = 0;
    if (folder.group) {
      index = *folder.group;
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
    bundle.kept |= role.keep && !role.is_tag;
    if (is_file && status.size > 0 && !role.sidecar) arrivals_.push_back(arrival_of(name, status));
    folder.is_parted |= role.parts.has_value();
    folder.is_parted_despite_marker |= role.parts_marked;
    bundle.items.push_back(std::move(item));
  }

  const Directory& source_;
  const policy::Rules& rules_;
  const ImportProgress& progress_;
  ImportPlan plan_;
  std::vector<Arrival> arrivals_;  // those beneath one folder lie side by side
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
