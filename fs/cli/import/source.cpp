#include "fs/cli/import/source.h"

#include <dirent.h>
#include <fcntl.h>

#include <cerrno>
#include <memory>

namespace lrufs::cli {

Descriptor open_unnoticed(const std::filesystem::path& path, int flags) {
  flags |= O_RDONLY | O_CLOEXEC;
  const int file = ::open(path.c_str(), flags | O_NOATIME);
  return Descriptor(file < 0 && errno == EPERM ? ::open(path.c_str(), flags) : file);
}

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

}  // namespace lrufs::cli
