#include "fs/cli/import/plan.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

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

constexpr std::string_view kDraftPrefix = ".tmpimport";

using FolderContents = std::map<std::string, struct stat>;

Result<FolderContents> read_folder(const std::filesystem::path& path) {
  const auto unreadable = [&] { return fail_system(errno, "cannot read " + path.string()); };
  Descriptor opened = open_unnoticed(path, O_DIRECTORY);
  if (!opened) return unreadable();
  const auto close_folder = [](DIR* folder) { ::closedir(folder); };
  const std::unique_ptr<DIR, decltype(close_folder)> folder(::fdopendir(opened.get()));
  if (!folder) return unreadable();
  const int descriptor = opened.release();

  FolderContents contents;
  for (;;) {
    errno = 0;
    const dirent* found = ::readdir(folder.get());
    if (found == nullptr) return errno == 0 ? Result<FolderContents>(contents) : unreadable();
    const std::string name = found->d_name;
    if (name == "." || name == "..") continue;
    if (struct stat status{};
        ::fstatat(descriptor, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
      contents.emplace(name, status);
    } else if (errno != ENOENT) {
      return unreadable();
    }
  }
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
      if (folder.empty() && (name == ".lrufs" || is_draft_name(name))) continue;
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
    policy::StemKey key = verdict.stem.value_or(
        policy::StemKey{policy::kSidecarStem, std::filesystem::path(item.path).filename()});
    if (verdict.series && siblings.contains(verdict.series->marker)) key = verdict.series->key;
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

// What some bundles take of a Room.
struct Demand {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
  std::uint64_t inodes = 0;

  [[nodiscard]] Demand plus(const Bundle& bundle) const {
    return {bytes + bundle.size, entries + (bundle.is_entry ? 1 : 0), inodes + bundle.items.size()};
  }
  [[nodiscard]] bool fits(const control::Room& room) const {
    return bytes <= room.bytes && entries <= room.entries && inodes <= room.inodes;
  }
};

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

std::string draft_name(std::size_t index) {
  return std::string(kDraftPrefix) + (index == 0 ? "" : std::to_string(index));
}

bool is_draft_name(std::string_view name) {
  return name.starts_with(kDraftPrefix) &&
         name.find_first_not_of("0123456789", kDraftPrefix.size()) == std::string_view::npos;
}

Result<policy::Rules> rules_from_text(std::string_view text, std::string_view mount_point) {
  using policy::DefaultRules;
  // The default rules come first, if they are on. Those of another release count as the user's.
  const auto compile_after = [&](const policy::Rules& defaults) {
    const std::string first = defaults.text();
    return text.starts_with(first)
               ? policy::Rules::compile(text.substr(first.size()), DefaultRules::kOn, mount_point)
               : policy::Rules::compile(text, DefaultRules::kOff, mount_point);
  };
  return policy::Rules::compile("", DefaultRules::kOn, mount_point)
      .and_then(compile_after)
      .map_error([](const policy::SyntaxError& error) { return Error{EPROTO, error.message}; });
}

Descriptor open_unnoticed(const std::filesystem::path& path, int flags) {
  flags |= O_RDONLY | O_CLOEXEC;
  const int file = ::open(path.c_str(), flags | O_NOATIME);
  return Descriptor(file < 0 && errno == EPERM ? ::open(path.c_str(), flags) : file);
}

Result<ImportPlan> plan_import(const std::filesystem::path& source,
                               const std::filesystem::path& target, policy::Rules& rules,
                               const ImportProgress& progress) {
  return Planner(source, rules, progress).plan(target);
}

Result<> require_fit(const ImportPlan& plan, const control::Room& room) {
  const auto misfit = [](std::string_view what, const std::string& need, const std::string& limit,
                         std::string_view flag) {
    return fail(ENOSPC, fmt::format("{} {}, and the cache has room for {}; resize its {}, or give "
                                    "--force to import the most recent that fit",
                                    what, need, limit, flag));
  };
  Demand demand{.inodes = plan.folders.size()};
  for (const Bundle& bundle : plan.bundles) demand = demand.plus(bundle);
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
  Demand demand;
  std::set<std::string> unused_folders;
  for (const SourceItem& folder : plan.folders) unused_folders.insert(folder.path);
  // First what eviction would spare, then the rest from the newest until the cache is full.
  for (const bool spared : {true, false}) {
    for (std::size_t index = plan.bundles.size(); index-- > 0;) {
      const Bundle& bundle = plan.bundles[index];
      if ((bundle.kept || !bundle.is_entry) != spared || bundle.size > room.entry_bytes) continue;
      const std::set<std::string> folders = folders_above(bundle, unused_folders);
      Demand with_it = demand.plus(bundle);
      with_it.inodes += folders.size();
      taken[index] = with_it.fits(room);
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
