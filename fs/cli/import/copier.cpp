#include "fs/cli/import/copier.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "fs/report/words.h"

namespace lrufs::cli {
namespace {

constexpr std::size_t kCopyBlock = std::size_t{1} << 20U;

// The owner comes first, as changing it clears the setuid bit. A file that cannot get its owner
// must not run as the importer either.
bool set_attributes(const std::filesystem::path& path, const struct stat& status) {
  mode_t mode = status.st_mode & ALLPERMS;
  const bool ours = status.st_uid == ::geteuid() && status.st_gid == ::getegid();
  if (!ours && ::lchown(path.c_str(), status.st_uid, status.st_gid) != 0) {
    mode &= ~(S_ISUID | S_ISGID);
  }
  const std::array times{status.st_atim, status.st_mtim};
  return (S_ISLNK(status.st_mode) || ::chmod(path.c_str(), mode) == 0) &&
         ::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) == 0;
}

class Copier {
 public:
  Copier(std::filesystem::path source, std::filesystem::path target, const ImportProgress& progress)
      : source_(std::move(source)), target_(std::move(target)), progress_(progress) {}

  Result<Imported> copy(const ImportPlan& plan) {
    for (const Bundle& bundle : plan.bundles) bytes_in_all_ += bundle.size;
    std::vector<const SourceItem*> made;
    for (const SourceItem& folder : plan.folders) {
      if (Result<> going = tell_progress(); !going) return fail(going.error());
      if (make_folder(folder)) {
        made.push_back(&folder);
      } else if (errno != EEXIST || !is_folder_in_target(folder)) {
        return failure(folder);
      }
    }
    for (const Bundle& bundle : plan.bundles) {
      if (Result<> copied = copy_bundle(bundle); !copied) return fail(copied.error());
    }
    return finish_folders(made).map([&] { return imported_; });
  }

 private:
  [[nodiscard]] tl::unexpected<Error> failure(const SourceItem& item) const {
    const int code = errno;
    return fail_system(code, "cannot import " + (source_ / item.path).string());
  }

  Result<> tell_progress() {
    return progress_([&] {
      return fmt::format("Copied {} of {}, {}", report::size_text(bytes_copied_),
                         report::size_text(bytes_in_all_),
                         report::count_text(imported_.entries, "entry", "entries"));
    });
  }

  [[nodiscard]] bool is_in_target(const SourceItem& item) const {
    return ::faccessat(AT_FDCWD, (target_ / item.path).c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
  }

  // Through a symlink, files would land anywhere. Leaves EEXIST in errno.
  [[nodiscard]] bool is_folder_in_target(const SourceItem& item) const {
    struct stat status{};
    return ::lstat((target_ / item.path).c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  }

  // It stays writable until `finish_folders`.
  [[nodiscard]] bool make_folder(const SourceItem& item) const {
    return ::mkdir((target_ / item.path).c_str(), item.status.st_mode | S_IRWXU) == 0;
  }

  Result<> finish_folders(const std::vector<const SourceItem*>& items) {
    for (const SourceItem* each : std::views::reverse(items)) {
      const SourceItem& item = *each;
      if (S_ISDIR(item.status.st_mode) && !set_attributes(target_ / item.path, item.status) &&
          errno != ENOENT) {
        return failure(item);
      }
    }
    return {};
  }

  Result<> copy_bundle(const Bundle& bundle) {
    const std::uint64_t entries = bundle.is_entry ? 1 : 0;
    if (std::ranges::any_of(bundle.items, [&](const auto& item) { return is_in_target(item); })) {
      imported_.present += entries;
      return tell_progress();
    }
    std::vector<const SourceItem*> made;
    Result<> copied;
    for (auto item = bundle.items.begin(); copied && item != bundle.items.end(); ++item) {
      copied = tell_progress().and_then([&] { return copy_item(*item); });
      if (copied) made.push_back(&*item);
    }
    if (copied) {
      imported_.entries += entries;
      imported_.bytes += bundle.size;
      return finish_folders(made);
    }
    for (const SourceItem* item : std::views::reverse(made)) {
      std::remove((target_ / item->path).c_str());
    }
    // A tool may be at work in either folder.
    if (copied.error().code != ENOENT && copied.error().code != EEXIST) return copied;
    (copied.error().code == ENOENT ? imported_.vanished : imported_.present) += entries;
    return {};
  }

  Result<> copy_item(const SourceItem& item) {
    const struct stat& status = item.status;
    const std::filesystem::path to = target_ / item.path;
    if (S_ISDIR(status.st_mode)) return make_folder(item) ? Result<>() : failure(item);
    if (status.st_nlink > 1) {
      const auto [first, is_first] = first_links_.try_emplace({status.st_dev, status.st_ino}, to);
      if (!is_first && ::link(first->second.c_str(), to.c_str()) == 0) return {};
      first->second = to;
    }
    if (S_ISREG(status.st_mode)) return copy_file(item, to);
    if (S_ISLNK(status.st_mode)) {
      std::error_code error;
      copy_symlink(source_ / item.path, to, error);
      errno = error.value();
      if (error) return failure(item);
    } else if (::mknod(to.c_str(), status.st_mode, status.st_rdev) != 0) {
      return failure(item);
    }
    return set_attributes(to, status) ? Result<>() : failure(item);
  }

  // Under another name at first, so that no tool reads a part of it.
  Result<> copy_file(const SourceItem& item, const std::filesystem::path& to) {
    const Descriptor from = open_unnoticed(source_ / item.path, O_NOFOLLOW | O_NONBLOCK);
    if (!from) return failure(item);
    const auto draft = to.parent_path() / fmt::format(".lrufs-import-{}", ::getpid());
    Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return failure(item);
    Result<> copied = copy_bytes(item, from, file);
    if (copied &&
        (::close(file.release()) != 0 || !set_attributes(draft, item.status) ||
         ::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0)) {
      copied = failure(item);
    }
    if (!copied) ::unlink(draft.c_str());
    return copied;
  }

  Result<> copy_bytes(const SourceItem& item, const Descriptor& from, const Descriptor& to) {
    for (;;) {
      const ssize_t size = ::read(from.get(), block_.data(), block_.size());
      if (size <= 0) return size == 0 ? Result<>() : failure(item);
      for (ssize_t done = 0; done < size;) {
        const ssize_t written = ::write(to.get(), block_.data() + done, size - done);
        if (written < 0) return failure(item);
        done += written;
      }
      bytes_copied_ += size;
      if (Result<> going = tell_progress(); !going) return going;
    }
  }

  std::filesystem::path source_;
  std::filesystem::path target_;
  const ImportProgress& progress_;
  std::vector<char> block_ = std::vector<char>(kCopyBlock);
  std::map<std::pair<dev_t, ino_t>, std::filesystem::path> first_links_;
  Imported imported_;
  std::uint64_t bytes_copied_ = 0;
  std::uint64_t bytes_in_all_ = 0;
};

}  // namespace

Result<Imported> copy_in(const ImportPlan& plan, const std::filesystem::path& source,
                         const std::filesystem::path& target, const ImportProgress& progress) {
  std::error_code error;
  create_directories(target, error);
  if (error) return fail_system(error.value(), "cannot make the folder " + target.string());
  return Copier(source, target, progress).copy(plan);
}

}  // namespace lrufs::cli
