#include "fs/cli/import/source.h"

#include <fcntl.h>

#include <cerrno>

namespace lrufs::cli {

Descriptor open_item(const Directory& source, const SourceItem& item) {
  // Opening for reading could block on a FIFO, or set off a device, so the type is checked first.
  const FileStatus& listed = item.status;
  Descriptor found = source.open(item.path, O_PATH | (S_ISDIR(listed.mode) ? O_DIRECTORY : 0));
  const std::optional<FileStatus> now = read_status(found);
  if (!now && errno != ENOTDIR) return {};
  if (!now || now->mode != listed.mode || now->owner != listed.owner ||
      now->group != listed.group) {
    errno = ENOENT;
    return {};
  }
  if (!S_ISREG(listed.mode) && !S_ISDIR(listed.mode)) return found;
  const std::string path = path_of(found);
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOATIME);
  return Descriptor(file < 0 && errno == EPERM ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC) : file);
}

}  // namespace lrufs::cli
