#include "fs/cli/import/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <compare>
#include <cstdio>
#include <memory>

namespace lrufs::cli {
namespace {

Descriptor enter_folder(int parent, const std::filesystem::path& name) {
  return Descriptor(::openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::optional<FileStatus> status_in(int folder, const char* name) {
  struct statx found{};
  if (::statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT,
              STATX_BASIC_STATS | STATX_BTIME, &found) != 0) {
    return std::nullopt;
  }
  const auto time_of = [](statx_timestamp time) { return timespec{time.tv_sec, time.tv_nsec}; };
  const bool has_birth = (found.stx_mask & STATX_BTIME) != 0 && found.stx_btime.tv_sec != 0;
  return FileStatus{.mode = found.stx_mode,
                    .owner = found.stx_uid,
                    .group = found.stx_gid,
                    .links = found.stx_nlink,
                    .identity = {makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino},
                    .device = makedev(found.stx_rdev_major, found.stx_rdev_minor),
                    .size = found.stx_size,
                    .accessed = time_of(found.stx_atime),
                    .modified = time_of(found.stx_mtime),
                    .changed = time_of(found.stx_ctime),
                    .born = has_birth ? std::optional(time_of(found.stx_btime)) : std::nullopt,
                    .allocated = found.stx_blocks * 512};
}

}  // namespace

std::optional<FileStatus> read_status(const Descriptor& file) {
  return file ? status_in(file.get(), "") : std::nullopt;
}

std::int64_t nanoseconds_of(const timespec& time) {
  constexpr std::int64_t kFarthest = 9'000'000'000;  // seconds that still fit
  return std::clamp<std::int64_t>(time.tv_sec, -kFarthest, kFarthest) * 1'000'000'000 +
         time.tv_nsec;
}

bool is_superseded(const FileStatus& file, const FileStatus& other) {
  const auto order = nanoseconds_of(file.modified) <=> nanoseconds_of(other.modified);
  const bool is_alike = file.size == other.size && ((file.mode ^ other.mode) & S_IFMT) == 0;
  return std::is_lt(order) || (std::is_eq(order) && is_alike);
}

std::string path_of(const Descriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

Result<FolderContents> read_folder(Descriptor folder) {
  if (!folder) return fail(errno);
  const auto close_listing = [](DIR* listing) { ::closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(::fdopendir(folder.get()));
  if (!listing) return fail(errno);
  const int descriptor = folder.release();

  FolderContents contents;
  for (;;) {
    errno = 0;
    const dirent* found = ::readdir(listing.get());
    if (found == nullptr) return errno == 0 ? Result<FolderContents>(contents) : fail(errno);
    const std::string name = found->d_name;
    if (name == "." || name == "..") continue;
    if (const auto status = status_in(descriptor, name.c_str())) {
      contents.emplace(name, *status);
    } else if (errno != ENOENT) {
      return fail(errno);
    }
  }
}

Result<Directory> Directory::open_root(const std::filesystem::path& path, IfAbsent if_absent) {
  Descriptor folder;
  std::filesystem::path walked;
  bool made = false;
  for (const std::filesystem::path& name : path) {
    walked /= name;
    Descriptor next = enter_folder(folder.get(), name);
    made = !next && errno == ENOENT && if_absent == IfAbsent::kMake;
    if (made) {
      if (::mkdirat(folder.get(), name.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) {
        return fail_system(errno, "cannot make the folder " + walked.string());
      }
      next = enter_folder(folder.get(), name);
    }
    if (!next && errno == ENOTDIR) {
      return fail(ENOTDIR, walked.string() + " is a symlink or a file; name a real folder");
    }
    if (!next) return fail_system(errno, "cannot read " + walked.string());
    folder = std::move(next);
  }
  return Directory(std::move(folder), path, made);
}

std::string Directory::describe(const std::string& path) const {
  return path.empty() ? path_ : path_ / path;
}

int Directory::at(const std::filesystem::path& path,
                  const std::function<int(int, const char*)>& call) const {
  Descriptor folder;
  for (const std::filesystem::path& name : path.parent_path()) {
    folder = enter_folder((folder ? folder : root_).get(), name);
    if (!folder) return -1;
  }
  return call((folder ? folder : root_).get(), path.empty() ? "." : path.filename().c_str());
}

Descriptor Directory::open(const std::string& path, int flags, mode_t mode) const {
  return Descriptor(at(path, [&](int folder, const char* name) {
    return ::openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC, mode);
  }));
}

bool Directory::has(const std::string& path) const {
  return static_cast<bool>(open(path, O_PATH));
}

bool Directory::make_folder(const std::string& path, mode_t mode) const {
  return at(path, [&](int folder, const char* name) { return ::mkdirat(folder, name, mode); }) == 0;
}

bool Directory::make_special(const std::string& path, mode_t mode, dev_t device) const {
  const auto make = [&](int folder, const char* name) {
    return ::mknodat(folder, name, mode, device);
  };
  return at(path, make) == 0;
}

bool Directory::make_symlink(const std::string& path, const std::string& text) const {
  const auto make = [&](int folder, const char* name) {
    return ::symlinkat(text.c_str(), folder, name);
  };
  return at(path, make) == 0;
}

bool Directory::link(const std::string& from, const std::string& to) const {
  const auto link_from = [&](int old_folder, const char* old_name) {
    return at(to, [&](int folder, const char* name) {
      return ::linkat(old_folder, old_name, folder, name, 0);
    });
  };
  return at(from, link_from) == 0;
}

bool Directory::rename(const std::string& from, const std::string& to, IfPresent if_present) const {
  const unsigned flags = if_present == IfPresent::kKeep ? RENAME_NOREPLACE : 0;
  const auto rename_from = [&](int old_folder, const char* old_name) {
    return at(to, [&](int folder, const char* name) {
      return ::renameat2(old_folder, old_name, folder, name, flags);
    });
  };
  return at(from, rename_from) == 0;
}

std::optional<mode_t> Directory::unlock(const std::string& folder) const {
  const Descriptor opened = open(folder, O_PATH | O_DIRECTORY);
  const std::optional<FileStatus> found = read_status(opened);
  if (!found || (found->mode & S_IRWXU) == S_IRWXU) return std::nullopt;
  ::chmod(path_of(opened).c_str(), (found->mode & ALLPERMS) | S_IRWXU);
  return found->mode & ALLPERMS;
}

void Directory::remove_if_empty(const std::string& path) const {
  at(path, [](int folder, const char* name) { return ::unlinkat(folder, name, AT_REMOVEDIR); });
}

void Directory::remove_tree(const std::string& path) const {
  if (at(path, [](int folder, const char* name) { return ::unlinkat(folder, name, 0); }) == 0) {
    return;
  }
  unlock(path);
  Descriptor folder = open(path, O_RDONLY | O_DIRECTORY);
  if (!folder) return;
  for (const auto& [name, status] : read_folder(std::move(folder)).value_or(FolderContents())) {
    remove_tree(std::filesystem::path(path) / name);
  }
  remove_if_empty(path);
}

}  // namespace lrufs::cli
