#include "fs/cli/import/copier.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "fs/cli/folders.h"
#include "fs/cli/import/drafts.h"
#include "fs/cli/import/source.h"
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

// Through a symlink, files would land anywhere, even in the source.
bool is_real_folder(const std::filesystem::path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

// Gives whether the last folder is new.
Result<bool> make_target(const std::filesystem::path& target) {
  std::filesystem::path walked;
  bool made = false;
  for (const std::filesystem::path& name : target) {
    walked /= name;
    if (is_real_folder(walked)) continue;
    made = ::mkdir(walked.c_str(), ACCESSPERMS) == 0;
    if (made) continue;
    if (errno != EEXIST) return fail_system(errno, "cannot make the folder " + walked.string());
    return fail(ENOTDIR, walked.string() + " is a symlink or a file; import into a real folder");
  }
  return made;
}

void remove_tree(const std::filesystem::path& path) {
  std::error_code ignored;
  remove_all(path, ignored);
}

void remove_drafts(const std::filesystem::path& target) {
  for (const std::filesystem::path& path : paths_in(target)) {
    if (is_draft_name(path.filename().native())) remove_tree(path);
  }
}

bool is_there(const std::filesystem::path& path) {
  return ::faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

// Folders alone hold no value.
bool is_present(const Bundle& bundle, const std::filesystem::path& target) {
  return std::ranges::any_of(bundle.items, [&](const SourceItem& item) {
    return !S_ISDIR(item.status.st_mode) && is_there(target / item.path);
  });
}

// Each entry is built under draft names, and renamed into place when it is whole. So neither a tool
// nor a later import takes a part for the whole, even after a crash.
class Copier {
 public:
  Copier(std::filesystem::path source, std::filesystem::path target, const ImportProgress& progress)
      : source_(std::move(source)), target_(std::move(target)), progress_(progress) {}

  Result<Imported> copy(const ImportPlan& plan) {
    for (const Bundle& bundle : plan.bundles) bytes_in_all_ += bundle.size;
    std::vector<const SourceItem*> made;
    for (const SourceItem& folder : plan.folders) {
      if (Result<> going = tell_progress(); !going) return fail(going.error());
      if (make_folder(folder, target_ / folder.path)) {
        made.push_back(&folder);
      } else if (errno != EEXIST || !is_real_folder(target_ / folder.path)) {
        return failure(folder);
      }
    }
    for (const Bundle& bundle : plan.bundles) {
      if (Result<> copied = copy_bundle(bundle); !copied) return fail(copied.error());
    }
    return finish_folders(made).map([&] { return imported_; });
  }

 private:
  struct Draft {
    const SourceItem* top;       // a file, or a folder with all beneath it
    std::filesystem::path path;  // where it is now
  };

  [[nodiscard]] tl::unexpected<Error> failure(const SourceItem& item) const {
    const int code = errno;
    return fail_system(code, fmt::format("cannot copy {} to {}", (source_ / item.path).string(),
                                         (target_ / item.path).string()));
  }

  Result<> tell_progress() {
    return progress_([&] {
      return fmt::format("Copied {} of {}, {}", report::size_text(bytes_copied_),
                         report::size_text(bytes_in_all_),
                         report::count_text(imported_.entries, "entry", "entries"));
    });
  }

  // It stays writable until `finish_folders`.
  static bool make_folder(const SourceItem& item, const std::filesystem::path& to) {
    return ::mkdir(to.c_str(), item.status.st_mode | S_IRWXU) == 0;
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
    if (is_present(bundle, target_)) {
      imported_.present += entries;
      return tell_progress();
    }
    std::vector<Draft> drafts;
    const Result<> copied =
        write_drafts(bundle, drafts).and_then([&] { return publish(bundle, drafts); });
    std::vector<const SourceItem*> items;
    for (const SourceItem& item : bundle.items) {
      items.push_back(&item);
      const auto link = first_links_.find({item.status.st_dev, item.status.st_ino});
      if (link == first_links_.end()) continue;
      if (copied) {
        link->second = target_ / item.path;
      } else {
        first_links_.erase(link);
      }
    }
    if (copied) {
      imported_.entries += entries;
      imported_.bytes += bundle.size;
      return finish_folders(items);
    }
    for (const Draft& draft : drafts) remove_tree(draft.path);
    // A tool may be at work in either folder.
    const int code = copied.error().code;
    if (code != ENOENT && code != EEXIST) return fail(copied.error());
    (code == ENOENT ? imported_.vanished : imported_.present) += entries;
    return {};
  }

  Result<> write_drafts(const Bundle& bundle, std::vector<Draft>& drafts) {
    for (const SourceItem& item : bundle.items) {
      if (drafts.empty() || !item.path.starts_with(drafts.back().top->path + '/')) {
        drafts.push_back({&item, target_ / draft_name(drafts.size())});
      }
      const Draft& draft = drafts.back();
      const std::string to = draft.path.native() + item.path.substr(draft.top->path.size());
      Result<> copied = tell_progress().and_then([&] { return copy_item(item, to); });
      if (!copied) return copied;
    }
    return {};
  }

  Result<> publish(const Bundle& bundle, std::vector<Draft>& drafts) {
    for (Draft& draft : drafts) {
      const std::filesystem::path to = target_ / draft.top->path;
      if (S_ISDIR(draft.top->status.st_mode)) ::rmdir(to.c_str());  // only an empty one gives way
      if (::renameat2(AT_FDCWD, draft.path.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0) {
        return failure(*draft.top);
      }
      draft.path = to;
    }
    // The files of a draft may have been evicted one by one.
    const auto arrived = [&](const SourceItem& item) { return is_there(target_ / item.path); };
    return std::ranges::all_of(bundle.items, arrived) ? Result<>() : fail(ENOENT);
  }

  Result<> copy_item(const SourceItem& item, const std::filesystem::path& to) {
    const struct stat& status = item.status;
    if (S_ISDIR(status.st_mode)) return make_folder(item, to) ? Result<>() : failure(item);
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

  Result<> copy_file(const SourceItem& item, const std::filesystem::path& to) {
    const Descriptor from = open_unnoticed(source_ / item.path, O_NOFOLLOW | O_NONBLOCK);
    if (!from) return failure(item);
    Descriptor file(::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return failure(item);
    if (Result<> copied = copy_bytes(item, from, file); !copied) return copied;
    if (::close(file.release()) != 0 || !set_attributes(to, item.status)) return failure(item);
    return {};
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
  const Result<bool> made = make_target(target);
  if (!made) return fail(made.error());
  const Descriptor lock(::open(target.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail(EBUSY, "another import into " + target.string() + " is running; wait for it");
  }
  remove_drafts(target);
  if (struct stat status{}; *made && ::stat(source.c_str(), &status) == 0) {
    ::chmod(target.c_str(), (status.st_mode & ALLPERMS) | S_IRWXU);
  }
  return Copier(source, target, progress).copy(plan);
}

void discount_held(ImportPlan& plan, const std::filesystem::path& target) {
  for (Bundle& bundle : plan.bundles) {
    if (bundle.kept && is_present(bundle, target)) bundle.size = 0;
  }
}

}  // namespace lrufs::cli
