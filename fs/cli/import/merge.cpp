#include "fs/cli/import/merge.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ranges>
#include <set>

namespace lrufs::cli {
namespace {

constexpr int kToList = O_RDONLY | O_DIRECTORY;

// The kernel gives no lease for reading on a file that is open for writing.
bool is_being_written(const Directory& source, const SourceItem& item) {
  if (!S_ISREG(item.status.mode)) return false;
  std::signal(SIGIO, SIG_IGN);  // which tells of an open during the lease
  const Descriptor file = open_item(source, item);
  return file && ::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

bool is_unchanged(const FileStatus& listed, const std::optional<FileStatus>& now) {
  return now && now->identity == listed.identity && now->size == listed.size &&
         nanoseconds_of(now->modified) == nanoseconds_of(listed.modified);
}

}  // namespace

void leave_out_unfinished(ImportPlan& plan, const Directory& source) {
  std::set<std::size_t> whole_folders;
  std::erase_if(plan.bundles, [&](const Bundle& bundle) {
    const auto is_unfinished = [&](const auto& item) { return is_being_written(source, item); };
    if (std::ranges::none_of(bundle.items, is_unfinished)) return false;
    for (const SourceItem& item : bundle.items) {
      if (item.whole_folder) whole_folders.insert(*item.whole_folder);
    }
    return true;
  });
  const auto is_left_out = [&](const SourceItem& item) {
    return item.whole_folder && whole_folders.contains(*item.whole_folder);
  };
  std::erase_if(plan.folders, is_left_out);
  std::erase_if(plan.bundles, [&](const Bundle& bundle) {
    return std::ranges::any_of(bundle.items, is_left_out);
  });
}

Merge::Merge(ImportPlan& plan, const Directory& source, const Directory& target)
    : source_(source), target_(target) {
  std::erase_if(plan.folders, [&](const SourceItem& folder) {
    return make_way_for(folder) == Need::kCannotCopy;
  });
  for (Bundle& bundle : plan.bundles) {
    std::erase_if(bundle.items, [&](const SourceItem& item) {
      if (make_way_for(item) == Need::kCopy) return false;
      if (S_ISREG(item.status.mode)) bundle.size -= std::min(bundle.size, item.status.size);
      return true;
    });
  }
  std::erase_if(plan.bundles, [](const Bundle& bundle) { return bundle.items.empty(); });
}

Merge::~Merge() {
  for (const auto& [path, mode] : std::views::reverse(unlocked_)) {
    ::chmod(path_of(target_.open(path, O_PATH | O_DIRECTORY)).c_str(), mode);
  }
}

Merge::Need Merge::make_way_for(const SourceItem& item) {
  const auto holds_it = [&](const std::string& folder) { return item.path.starts_with(folder); };
  if (std::ranges::any_of(outdone_folders_, holds_it)) return Need::kCannotCopy;
  const std::optional<FileStatus> there = target_.status(item.path);
  const bool is_folder = S_ISDIR(item.status.mode);
  if (there && !is_folder && S_ISDIR(there->mode)) {
    const Result<FolderContents> inside = read_folder(target_.open(item.path, kToList));
    if (!inside || !inside->empty()) return Need::kCannotCopy;
  }
  items_.push_back(item);
  if (!there) return Need::kCopy;
  if (is_folder && S_ISDIR(there->mode)) {
    if (const auto mode = target_.unlock(item.path)) unlocked_.emplace_back(item.path, *mode);
    return Need::kNothing;
  }
  if (!is_superseded(item.status, *there)) {
    if (is_folder || S_ISDIR(there->mode)) target_.remove_tree(item.path);
    return Need::kCopy;
  }
  if (!is_folder) return Need::kNothing;
  outdone_folders_.push_back(item.path + '/');
  return Need::kCannotCopy;
}

void Merge::remove_from_source() const {
  for (const SourceItem& item : items_) {
    if (S_ISDIR(item.status.mode)) source_.unlock(item.path);
  }
  for (const SourceItem& item : std::views::reverse(items_)) {
    const std::optional<FileStatus> there = target_.status(item.path);
    if (there && S_ISDIR(item.status.mode)) {
      source_.remove_if_empty(item.path);
    } else if (there && is_superseded(item.status, *there) && !is_being_written(source_, item) &&
               is_unchanged(item.status, source_.status(item.path))) {
      source_.remove_tree(item.path);
    }
  }
}

}  // namespace lrufs::cli
