#include "fs/cli/import/copier.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "fs/cli/import/drafts.h"
#include "fs/cli/import/file_copy.h"
#include "fs/cli/import/source.h"
#include "fs/report/words.h"

namespace lrufs::cli {
namespace {

constexpr std::size_t kCopyBlock = std::size_t{1} << 20U;

void remove_drafts(const Directory& target, const std::filesystem::path& folder) {
  const Result<FolderContents> contents = read_folder(target.open(folder, O_RDONLY | O_DIRECTORY));
  for (const auto& [name, status] : contents.value_or(FolderContents())) {
    if (is_draft_name(name)) target.remove_tree(folder / name);
  }
}

// A file of a whole folder is written in that folder. If large ones came from outside, each would
// be a go of its own, and the cache would take the folder for a collection.
std::string draft_path(const SourceItem& top, std::size_t index) {
  if (!top.whole_folder || S_ISDIR(top.status.mode)) return draft_name(index);
  return std::filesystem::path(top.path).replace_filename(draft_name(index));
}

// Folders alone hold no value.
bool is_present(const Bundle& bundle, const Directory& target) {
  return std::ranges::any_of(bundle.items, [&](const SourceItem& item) {
    return !S_ISDIR(item.status.mode) && target.has(item.path);
  });
}

// Each entry is built under draft names, and renamed into place when it is whole. So neither a tool
// nor a later import takes a part for the whole, even after a crash.
class Copier {
 public:
  Copier(const ImportPlan& plan, const Directory& source, const Directory& target,
         const ImportProgress& progress, IfPresent if_present)
      : plan_(plan),
        source_(source),
        target_(target),
        progress_(progress),
        if_present_(if_present) {}

  Result<Imported> copy() {
    for (const Bundle& bundle : plan_.bundles) bytes_in_all_ += bundle.size;
    Result<> going = make_folders(plan_.folders);
    std::span<const Bundle> rest = plan_.bundles;
    while (going && !rest.empty()) {
      going = copy_bundle(rest.front());
      if (going) rest = rest.subspan(1);
    }
    if (!going) take_back(rest);
    Result<> finished = finish_folders(made_folders_);
    return going.and_then([&] { return finished; }).map([&] { return imported_; });
  }

 private:
  struct Draft {
    const SourceItem* top;  // a file, or a folder with all beneath it
    std::string path;       // where it is now
    bool has_replaced = false;
  };

  // Names with the same key can be linked: those of one file, under the same quotas.
  using LinkKey = std::pair<std::pair<dev_t, ino_t>, std::vector<std::string>>;
  [[nodiscard]] LinkKey link_key(const SourceItem& item) const {
    return {item.status.identity, plan_.quotas_above(item.path)};
  }

  [[nodiscard]] tl::unexpected<Error> failure(const SourceItem& item, int code = errno) const {
    return fail_system(code, fmt::format("cannot copy {} to {}", source_.describe(item.path),
                                         target_.describe(item.path)));
  }

  Result<> tell_progress() {
    return progress_([&] {
      return fmt::format("Copied {} of {}, {}", report::size_text(bytes_copied_),
                         report::size_text(bytes_in_all_),
                         report::count_text(imported_.entries, "entry", "entries"));
    });
  }

  // It stays writable until `finish_folders`.
  bool make_folder(const SourceItem& item, const std::string& to) {
    if (!target_.make_folder(to, (item.status.mode & ALLPERMS) | S_IRWXU)) return false;
    const std::optional<FileStatus> made = read_status(target_.open(to, O_PATH | O_DIRECTORY));
    if (made) identities_[&item] = made->identity;
    return made.has_value();
  }

  Result<> make_folders(const std::vector<SourceItem>& folders) {
    for (const SourceItem& folder : folders) {
      if (Result<> going = tell_progress(); !going) return going;
      if (make_folder(folder, folder.path)) {
        made_folders_.push_back(&folder);
      } else if (const int code = errno;
                 code != EEXIST || !target_.open(folder.path, O_PATH | O_DIRECTORY)) {
        return failure(folder, code);
      } else if (folder.whole_folder) {
        remove_drafts(target_, folder.path);
      }
    }
    return {};
  }

  Result<> finish_folders(const std::vector<const SourceItem*>& items) {
    for (const SourceItem* item : std::views::reverse(items)) {
      if (!S_ISDIR(item->status.mode)) continue;
      const Descriptor folder = target_.open(item->path, O_PATH | O_DIRECTORY);
      // It may have been evicted, and another folder in its place must not get its owner.
      const std::optional<FileStatus> found = read_status(folder);
      if (!found || found->identity != identities_[item]) continue;
      if (!copy_attributes(*item, open_item(source_, *item), folder) && errno != ENOENT) {
        return failure(*item);
      }
    }
    return {};
  }

  // A tool would take a part of a whole folder, or even the bare folder, for all of it.
  void take_back(std::span<const Bundle> uncopied) {
    std::set<std::size_t> unfinished;
    for (const Bundle& bundle : uncopied) {
      for (const SourceItem& item : bundle.items) {
        if (item.whole_folder) unfinished.insert(*item.whole_folder);
      }
    }
    const auto is_unfinished = [&](const SourceItem* item) {
      return item->whole_folder && unfinished.contains(*item->whole_folder);
    };
    for (const SourceItem* item : published_) {
      if (is_unfinished(item)) target_.remove_tree(item->path);
    }
    for (const SourceItem* folder : std::views::reverse(made_folders_)) {
      if (is_unfinished(folder)) target_.remove_if_empty(folder->path);
    }
  }

  Result<> copy_bundle(const Bundle& bundle) {
    const std::uint64_t entries = bundle.is_entry ? 1 : 0;
    if (if_present_ == IfPresent::kKeep && is_present(bundle, target_)) {
      imported_.present += entries;
      return tell_progress();
    }
    std::vector<Draft> drafts;
    const Result<> copied =
        write_drafts(bundle, drafts).and_then([&] { return publish(bundle, drafts); });
    std::vector<const SourceItem*> items;
    for (const SourceItem& item : bundle.items) {
      items.push_back(&item);
      const auto link = first_links_.find(link_key(item));
      if (link == first_links_.end()) continue;
      if (copied) {
        link->second = item.path;
      } else {
        first_links_.erase(link);
      }
    }
    if (copied) {
      for (const Draft& draft : drafts) {
        if (!draft.has_replaced) published_.push_back(draft.top);
      }
      imported_.entries += entries;
      imported_.bytes += bundle.size;
      return finish_folders(items);
    }
    for (const Draft& draft : drafts) target_.remove_tree(draft.path);
    // A tool may be at work in either folder.
    const int code = copied.error().code;
    if (code != ENOENT && code != EEXIST) return fail(copied.error());
    (code == ENOENT ? imported_.vanished : imported_.present) += entries;
    return {};
  }

  Result<> write_drafts(const Bundle& bundle, std::vector<Draft>& drafts) {
    for (const SourceItem& item : bundle.items) {
      if (drafts.empty() || !item.path.starts_with(drafts.back().top->path + '/')) {
        drafts.push_back({&item, draft_path(item, drafts.size())});
      }
      const Draft& draft = drafts.back();
      const std::string to = draft.path + item.path.substr(draft.top->path.size());
      Result<> copied = tell_progress().and_then([&] { return copy_item(item, to); });
      if (!copied) return copied;
    }
    return {};
  }

  Result<> publish(const Bundle& bundle, std::vector<Draft>& drafts) {
    for (Draft& draft : drafts) {
      const SourceItem& top = *draft.top;
      if (S_ISDIR(top.status.mode)) target_.remove_if_empty(top.path);
      const auto there = if_present_ == IfPresent::kKeep ? std::nullopt : target_.status(top.path);
      draft.has_replaced = there && !is_superseded(top.status, *there);
      if (!target_.rename(draft.path, top.path,
                          draft.has_replaced ? IfPresent::kReplace : IfPresent::kKeep)) {
        return failure(top);
      }
      draft.path = top.path;
    }
    // The files of a draft may have been evicted one by one.
    const auto arrived = [&](const SourceItem& item) { return target_.has(item.path); };
    return std::ranges::all_of(bundle.items, arrived) ? Result<>() : fail(ENOENT);
  }

  Result<> copy_item(const SourceItem& item, const std::string& to) {
    const FileStatus& status = item.status;
    if (S_ISDIR(status.mode)) return make_folder(item, to) ? Result<>() : failure(item);
    if (status.links > 1) {
      const auto [first, is_first] = first_links_.try_emplace(link_key(item), to);
      if (!is_first && target_.link(first->second, to)) return {};
      first->second = to;
    }
    const Descriptor from = open_item(source_, item);
    if (!from) return failure(item);
    if (S_ISREG(status.mode)) return copy_file(item, from, to);
    if (S_ISLNK(status.mode)) {
      const std::optional<std::string> text = read_symlink_text(from);
      if (!text || !target_.make_symlink(to, *text)) return failure(item);
    } else if (!target_.make_special(to, status.mode, status.device)) {
      return failure(item);
    }
    // Making it gave no descriptor, and the name may since have been given to something else.
    const Descriptor made = target_.open(to, O_PATH);
    const std::optional<FileStatus> found = read_status(made);
    if (!found) return failure(item);
    if (((found->mode ^ status.mode) & S_IFMT) != 0 || found->device != status.device) {
      return failure(item, EEXIST);
    }
    return copy_attributes(item, from, made) ? Result<>() : failure(item);
  }

  Result<> copy_file(const SourceItem& item, const Descriptor& from, const std::string& to) {
    Descriptor file = target_.open(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (!file) return failure(item);
    const Result<> copied = copy_contents(from, file, block_, [&](std::uint64_t bytes) {
      bytes_copied_ += bytes;
      return tell_progress();
    });
    if (!copied)
      return copied.error().message.empty() ? failure(item, copied.error().code) : copied;
    // The times are set last, as closing a written file is a use.
    const Descriptor closed(::open(path_of(file).c_str(), O_PATH | O_CLOEXEC));
    if (!closed || ::close(file.release()) != 0 || !copy_attributes(item, from, closed)) {
      return failure(item);
    }
    return {};
  }

  bool copy_attributes(const SourceItem& item, const Descriptor& from, const Descriptor& to) {
    if (from && !copy_extended_attributes(from, to)) ++imported_.without_xattrs;
    return set_attributes(to, item.status);
  }

  const ImportPlan& plan_;
  const Directory& source_;
  const Directory& target_;
  const ImportProgress& progress_;
  IfPresent if_present_;
  std::vector<char> block_ = std::vector<char>(kCopyBlock);
  std::map<LinkKey, std::string> first_links_;
  std::map<const SourceItem*, std::pair<dev_t, ino_t>> identities_;  // of the folders' copies
  std::vector<const SourceItem*> made_folders_;                      // those outside groups
  std::vector<const SourceItem*> published_;
  Imported imported_;
  std::uint64_t bytes_copied_ = 0;
  std::uint64_t bytes_in_all_ = 0;
};

}  // namespace

Result<Imported> copy_in(const ImportPlan& plan, const Directory& source,
                         const std::filesystem::path& target, const ImportProgress& progress,
                         IfPresent if_present) {
  const Result<Directory> folder = Directory::open_root(target, Directory::IfAbsent::kMake);
  if (!folder) return fail(folder.error());
  const Descriptor lock = folder->open("", O_RDONLY | O_DIRECTORY);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail(EBUSY, "another import into " + target.string() + " is running; wait for it");
  }
  remove_drafts(*folder, "");
  if (const auto status = read_status(source.open("", O_PATH)); status && folder->is_new()) {
    ::fchmod(lock.get(), (status->mode & ALLPERMS) | S_IRWXU);
  }
  Result<Imported> imported = Copier(plan, source, *folder, progress, if_present).copy();
  if (!imported || ::fsync(lock.get()) == 0) return imported;
  return fail_system(errno, "cannot save what was copied to " + target.string());
}

Result<> copy_folder_attributes(const Directory& source, const Directory& target,
                                const std::string& folder) {
  const Descriptor from = source.open(folder, O_PATH | O_DIRECTORY);
  const Descriptor to = target.open(folder, O_PATH | O_DIRECTORY);
  const std::optional<FileStatus> status = read_status(from);
  if (status && to) copy_extended_attributes(from, to);
  if (status && to && set_attributes(to, *status)) return {};
  return fail_system(errno, "cannot set the mode of " + target.describe(folder));
}

void read_quotas(ImportPlan& plan, const std::filesystem::path& target,
                 const std::filesystem::path& mount_point) {
  const Result<Directory> top = Directory::open_root(target, Directory::IfAbsent::kFail);
  struct statvfs whole{};
  if (!top || ::statvfs(mount_point.c_str(), &whole) != 0) return;
  const auto read = [&](const std::string& path, std::uint64_t outer_size) {
    struct statvfs space{};
    if (::fstatvfs(top->open(path, O_PATH | O_DIRECTORY).get(), &space) != 0) return outer_size;
    plan.quotas.erase(path);
    const std::uint64_t size = space.f_blocks * space.f_frsize;
    if (size < outer_size) plan.quotas[path] = space.f_bavail * space.f_frsize;
    return size;
  };
  std::map<std::string, std::uint64_t> sizes{{"", read("", whole.f_blocks * whole.f_frsize)}};
  for (const SourceItem& folder : plan.folders) {
    const std::uint64_t outer_size = sizes[std::filesystem::path(folder.path).parent_path()];
    sizes[folder.path] = read(folder.path, outer_size);
  }
}

void discount_kept(ImportPlan& plan, const std::filesystem::path& target) {
  const Result<Directory> folder = Directory::open_root(target, Directory::IfAbsent::kFail);
  if (!folder) return;
  for (Bundle& bundle : plan.bundles) {
    if (bundle.kept && is_present(bundle, *folder)) bundle.size = 0;
  }
}

}  // namespace lrufs::cli
