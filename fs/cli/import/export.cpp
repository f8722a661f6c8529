#include "fs/cli/import/export.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "fs/cache/api/acl.h"
#include "fs/cli/import/copier.h"
#include "fs/cli/import/job.h"
#include "fs/cli/import/kept_store.h"
#include "fs/cli/mount/options.h"
#include "fs/cli/running_cache.h"
#include "fs/cli/terminal.h"
#include "fs/report/words.h"
#include "fs/util/clock.h"
#include "fs/util/phrases.h"
#include "fs/util/printable.h"

namespace lrufs::cli {
namespace {

using Inventory = std::map<std::string, FileStatus>;

// The cache's store, unless that is in memory.
struct StoreOnDisk {
  std::filesystem::path folder;
  std::uint64_t room = 0;  // on its disk, before the cache evicts early
};

Result<std::optional<StoreOnDisk>> store_of(const Mount& mount) {
  Result<RunningCache> cache = RunningCache::holding(mount.point);
  if (!cache) return fail(cache.error());
  std::string text;
  const control::Follower keep{.output = [&](std::string_view piece) {
    text += piece;
    return Result<>();
  }};
  // A store that cannot be written makes this fail, and is a good reason for an export.
  const Result<std::string> asked = cache->client().call({control::Verb::kStatsJson}, keep);
  const auto stats = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!stats.is_object()) return fail(cache->explained(asked ? Error{EPROTO} : asked.error()));
  if (stats.contains("origin")) {
    return fail(EINVAL, "the files are the origin's, and need no export; leave out --export");
  }
  if (stats.value("store", nlohmann::json()).is_null()) return std::nullopt;
  return StoreOnDisk{mount.source, stats.value("disk_available", policy::kUnlimited)};
}

// A mount point cannot be renamed over, and its files would be on another filesystem.
Result<> require_plain_folder_beneath(const Mount& mount) {
  for (const Mount& other : read_mounts().value_or(std::vector<Mount>())) {
    if (other.id != mount.parent_id || other.point != mount.point) continue;
    return fail(EBUSY,
                fmt::format("another filesystem is mounted beneath the cache at {}; copy the "
                            "files elsewhere with 'cp -a', and unmount without --export",
                            mount.point.string()));
  }
  return {};
}

// Without its ACL, a file's group would get the rights of the mask.
Result<> require_xattrs_shown(const Mount& mount, const std::optional<StoreOnDisk>& store) {
  if (!store || !hides_xattrs(mount.point)) return {};
  const Result<StoreSurvey> survey = survey_store(store->folder);
  if (!survey) complain("warning: any ACLs and attributes are left out, for lack of --xattr");
  if (!survey || !survey->has_xattrs) return {};
  return fail(EOPNOTSUPP,
              "the store has ACLs or extended attributes that this mount does not show; unmount, "
              "mount with --xattr, and export again");
}

// Nothing keeps programs out between the last listing and the unmount, so the store must tell.
Result<bool> has_changed_since(const Mount& mount, store::Timestamp listed_at) {
  for (const Mount& bound : control::mounts_like(mount)) {
    ::fsync(Descriptor(::open(bound.point.c_str(), O_RDONLY | O_CLOEXEC)).get());
  }
  return survey_store(mount.source).map([&](const StoreSurvey& survey) {
    return survey.last_change >= listed_at;
  });
}

Inventory inventory_of(const ImportPlan& plan) {
  Inventory all;
  for (const SourceItem& folder : plan.folders) all[folder.path] = folder.status;
  for (const Bundle& bundle : plan.bundles) {
    for (const SourceItem& item : bundle.items) all[item.path] = item.status;
  }
  return all;
}

bool is_same_version(const FileStatus& first, const FileStatus& second) {
  return first.identity == second.identity && first.size == second.size &&
         nanoseconds_of(first.changed) == nanoseconds_of(second.changed);
}

class Exporter {
 public:
  Exporter(const std::filesystem::path& point, const Directory& parent,
           const std::optional<StoreOnDisk>& store)
      : point_(point), parent_(parent), store_(store) {}

  // The copy gets its second name once it is whole, and a later export deletes only the first.
  [[nodiscard]] std::string draft_name() const {
    return point_.filename().string() + ".lrufs-partial";
  }
  [[nodiscard]] std::string copy_name() const {
    return point_.filename().string() + ".lrufs-export";
  }
  // When the last listing began.
  [[nodiscard]] store::Timestamp listed_at() const { return listed_at_; }

  // Programs may use the cache meanwhile, and it may evict. So the copy is mended until a listing
  // shows no change, or a tool might find a part of a value in it.
  Result<std::string> copy(const ImportProgress& progress) {
    constexpr int kMostRounds = 5;
    const Result<Directory> cache = Directory::open_root(point_, Directory::IfAbsent::kFail);
    if (!cache) return fail(cache.error());
    auto no_rules = policy::Rules::compile("", policy::DefaultRules::kOff, point_.string());
    if (!no_rules) return fail(EINVAL, no_rules.error().message);
    parent_.remove_tree(draft_name());  // of an export that was killed
    for (int round = 0;; ++round) {
      listed_at_ = cache::now();
      const Result<ImportPlan> plan = plan_import(*cache, "", *no_rules, progress);
      if (!plan) return fail(plan.error());
      Inventory now = inventory_of(*plan);
      const auto is_same = [](const auto& first, const auto& second) {
        return first.first == second.first && is_same_version(first.second, second.second);
      };
      if (round > 0 && std::ranges::equal(now, copied_, is_same)) return finish(*cache, *plan);
      if (round == kMostRounds) {
        return fail(EBUSY, point_.string() + " keeps changing; end the programs that write to it");
      }
      Result<> done =
          round > 0 ? drop_outdated(now) : require_room(now).and_then([&] { return begin(); });
      if (!done) return fail(done.error());
      const Result<Imported> copied =
          copy_in(*plan, *cache, parent_.describe(draft_name()), progress);
      if (!copied) return fail(copied.error());
      without_xattrs_ += copied->without_xattrs;
      copied_ = std::move(now);
      if (::syncfs(copy_->open("", O_RDONLY | O_DIRECTORY).get()) != 0) {
        return fail_system(errno, "cannot save " + copy_->describe(""));
      }
    }
  }

  // Gives a line for the user, if files that the mount had hidden are left over.
  [[nodiscard]] Result<std::string> put_in_place() const {
    const std::string name = point_.filename();
    const auto rename = [&](const std::string& from, const std::string& to) {
      return parent_.rename(from, to, IfPresent::kReplace);
    };
    if (rename(copy_name(), name)) return std::string();
    std::string aside = point_.string() + ".hidden-XXXXXX";
    const bool has_files =
        (errno == ENOTEMPTY || errno == EEXIST) && ::mkdtemp(aside.data()) != nullptr;
    const std::string hidden = std::filesystem::path(aside).filename();
    if (!has_files || !rename(name, hidden) || !rename(copy_name(), name)) {
      return fail_system(errno, fmt::format("unmounted, and the files are in {}, which cannot take "
                                            "the place of {}",
                                            parent_.describe(copy_name()), point_.string()));
    }
    move_back(hidden, name);
    if (!parent_.has(hidden)) return std::string();
    return fmt::format("Files that the mount had hidden, and whose names are taken, are in {}.\n",
                       cache::printable(aside));
  }

 private:
  [[nodiscard]] Result<> require_room(const Inventory& all) const {
    struct statvfs disk{};
    if (::fstatvfs(parent_.descriptor().get(), &disk) != 0 || disk.f_blocks == 0) return {};
    std::uint64_t room = disk.f_bavail * disk.f_frsize;
    const std::optional<FileStatus> here = parent_.status("");
    if (struct stat there{}; store_ && here && ::stat(store_->folder.c_str(), &there) == 0 &&
                             there.st_dev == here->identity.first) {
      room = std::min(room, store_->room);
    }
    std::set<std::pair<dev_t, ino_t>> files;
    std::uint64_t need = 0;
    for (const auto& [path, status] : all) {
      if (!files.insert(status.identity).second) continue;
      const std::uint64_t bytes = S_ISDIR(status.mode) ? 1 : status.allocated;
      need += (bytes + disk.f_frsize - 1) / disk.f_frsize * disk.f_frsize;
    }
    const auto misfit = [&](const std::string& needed, const std::string& free) {
      return fail(ENOSPC,
                  fmt::format("the files would not fit: they need {}, and the disk of {} has "
                              "room for {}; free some, or run 'lrufs clear' on a part",
                              needed, parent_.describe(""), free));
    };
    if (need > room) return misfit(report::size_text(need), report::size_text(room));
    if (disk.f_files == 0 || files.size() < disk.f_favail) return {};
    return misfit(report::count_text(files.size() + 1, "inode", "inodes"),
                  report::count_text(disk.f_favail));
  }

  // It is closed to others until it is whole, and its files must inherit nothing.
  Result<> begin() {
    const std::string path = parent_.describe(draft_name());
    if (!parent_.make_folder(draft_name(), S_IRWXU)) {
      return fail_system(
          errno, "the export needs a folder beside the mount point, and cannot make " + path);
    }
    return Directory::open_root(path, Directory::IfAbsent::kFail).map([&](Directory made) {
      const std::string itself = path_of(made.descriptor());
      for (const char* acl : {cache::kAccessAcl, cache::kDefaultAcl})
        ::removexattr(itself.c_str(), acl);
      ::chmod(itself.c_str(), S_IRWXU);
      copy_ = std::move(made);
    });
  }

  Result<> drop_outdated(const Inventory& now) {
    was_mended_ = true;
    for (const auto& [path, status] : copied_) {
      const auto found = now.find(path);
      const bool is_there = found != now.end();
      if (is_there && S_ISDIR(status.mode) && S_ISDIR(found->second.mode)) {
        copy_->unlock(path);
      } else if (!is_there || !is_same_version(status, found->second)) {
        copy_->remove_tree(path);
        if (copy_->has(path)) return fail(EIO, "cannot remove " + copy_->describe(path));
      }
    }
    return {};
  }

  Result<std::string> finish(const Directory& cache, const ImportPlan& plan) const {
    Result<> done;
    for (const SourceItem& folder : std::views::reverse(plan.folders)) {
      if (done && was_mended_) done = copy_folder_attributes(cache, *copy_, folder.path);
    }
    std::uint64_t bytes = 0;
    for (const Bundle& bundle : plan.bundles) bytes += bundle.size;
    std::string text = fmt::format("Exported {} ({}) to {}",
                                   report::count_text(plan.bundles.size(), "file", "files"),
                                   report::size_text(bytes), cache::printable(point_.string()));
    if (without_xattrs_ > 0) {
      text += fmt::format("; {} lost extended attributes, which its filesystem refused",
                          report::count_text(without_xattrs_));
    }
    return done.and_then([&] { return copy_folder_attributes(cache, *copy_, ""); }).map([&] {
      return text + ".\n";
    });
  }

  // Replaces nothing.
  void move_back(const std::filesystem::path& from, const std::filesystem::path& to) const {
    if (!parent_.open(to, O_PATH | O_DIRECTORY)) return;
    const Result<FolderContents> contents = read_folder(parent_.open(from, O_RDONLY | O_DIRECTORY));
    for (const auto& [name, status] : contents.value_or(FolderContents())) {
      if (!parent_.rename(from / name, to / name)) move_back(from / name, to / name);
    }
    parent_.remove_if_empty(from);
  }

  const std::filesystem::path& point_;
  const Directory& parent_;
  const std::optional<StoreOnDisk>& store_;
  std::optional<Directory> copy_;
  Inventory copied_;
  store::Timestamp listed_at_ = 0;
  bool was_mended_ = false;
  std::uint64_t without_xattrs_ = 0;
};

// The lines that end an export. A store that a bind mount still shows is not outdated.
std::string keep_store(const Mount& mount) {
  if (control::mounts_like(mount).empty()) {
    if (const Result<> marked = mark_as_exported(mount.source, mount.point); !marked) {
      complain("warning: delete the store before the next import; " + marked.error().message);
    }
  }
  return fmt::format("The store is kept. To delete it, run:\n  rm -rf {}\n",
                     cache::printable(shell_word(mount.source)));
}

}  // namespace

Result<std::string> export_cache(const Mount& mount, const std::function<Result<>()>& unmount) {
  const Result<std::optional<StoreOnDisk>> store =
      require_plain_folder_beneath(mount).and_then([&] { return store_of(mount); });
  if (!store) return fail(store.error());
  const auto parent = Directory::open_root(mount.point.parent_path(), Directory::IfAbsent::kFail);
  if (!parent) return fail(parent.error());
  Exporter exporter(mount.point, *parent, *store);
  if (parent->has(exporter.copy_name())) {
    return fail(EEXIST, parent->describe(exporter.copy_name()) +
                            " holds the files of an earlier export; move or delete it");
  }
  const auto discard = [&](const std::string& name, Error error) {
    parent->remove_tree(name);
    return error;
  };
  // The child discards its own copy, as this process may be gone by then.
  const auto work = [&](const ImportProgress& progress) {
    return require_xattrs_shown(mount, *store)
        .and_then([&] { return exporter.copy(progress); })
        .map([&](const std::string& text) { return text + std::to_string(exporter.listed_at()); })
        .map_error([&](Error error) { return discard(exporter.draft_name(), std::move(error)); });
  };
  Result<std::string> told = ImportJob::prepare("export", mount.point, work, parent->descriptor())
                                 .and_then([](ImportJob job) { return job.run(); });
  if (told && !parent->rename(exporter.draft_name(), exporter.copy_name(), IfPresent::kReplace)) {
    told = fail_system(errno, "cannot make " + parent->describe(exporter.copy_name()));
  }
  if (!told) return fail(discard(exporter.draft_name(), told.error()));
  const std::string summary = told->substr(0, told->rfind('\n') + 1);
  const store::Timestamp listed_at = std::stoll(told->substr(summary.size()));

  const Result<> unmounted = unmount();
  if (!unmounted && control::find_remaining({mount})) {
    return fail(discard(exporter.copy_name(), unmounted.error()));
  }
  const Result<bool> changed = unmounted.and_then(
      [&] { return *store ? has_changed_since(mount, listed_at) : Result<bool>(false); });
  if (changed.value_or(false)) {
    const std::string message = fmt::format(
        "the cache changed as it was unmounted, so nothing is exported, and the store is whole; "
        "end the programs that write to it, and export again after: lrufs mount {} {}",
        shell_word(mount.point.string()), flags_of(mount));
    return fail(discard(exporter.copy_name(), {EBUSY, message}));
  }
  const Result<std::string> left_over = exporter.put_in_place();
  if (!left_over) return fail(left_over.error());
  if (!changed) {
    return fail(changed.error().code,
                "the files are exported, but may lack a last change; " + changed.error().message);
  }
  return summary + *left_over + (*store ? keep_store(mount) : "");
}

}  // namespace lrufs::cli
