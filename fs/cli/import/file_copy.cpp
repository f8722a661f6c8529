#include "fs/cli/import/file_copy.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <sstream>

#include "fs/cache/api/acl.h"

namespace lrufs::cli {
namespace {

bool write_at(const Descriptor& file, std::span<const char> bytes, off_t offset) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (written < 0) return false;
    bytes = bytes.subspan(written);
    offset += written;
  }
  return true;
}

}  // namespace

Result<> copy_contents(const Descriptor& from, const Descriptor& to, std::span<char> buffer,
                       const std::function<Result<>(std::uint64_t)>& on_copied) {
  off_t done = 0;
  for (;;) {
    const off_t data = ::lseek(from.get(), done, SEEK_DATA);
    const off_t hole = data < 0 ? data : ::lseek(from.get(), data, SEEK_HOLE);
    if (hole < 0 && errno != ENXIO) return fail(errno);
    if (hole < 0) break;
    for (off_t offset = data; offset < hole; done = offset) {
      const ssize_t size = ::pread(from.get(), buffer.data(),
                                   std::min<std::uint64_t>(buffer.size(), hole - offset), offset);
      if (size == 0) return {};  // it was cut short meanwhile
      if (size < 0 || !write_at(to, buffer.first(size), offset)) return fail(errno);
      offset += size;
      if (Result<> going = on_copied(offset - done); !going) return going;
    }
  }
  const off_t end = ::lseek(from.get(), 0, SEEK_END);
  if (end < 0 || (end > done && ::ftruncate(to.get(), end) != 0)) return fail(errno);
  return end > done ? on_copied(end - done) : Result<>();
}

std::optional<std::string> read_symlink_text(const Descriptor& symlink) {
  std::array<char, PATH_MAX> text{};
  const ssize_t size = ::readlinkat(symlink.get(), "", text.data(), text.size());
  if (size < 0) return std::nullopt;
  return std::string(text.data(), size);
}

// ACLs come last, since one may take away the right to set the others.
bool copy_extended_attributes(const Descriptor& from, const Descriptor& to) {
  const std::string source = path_of(from);
  if (::listxattr(source.c_str(), nullptr, 0) <= 0) return true;
  std::string buffer(std::max(XATTR_LIST_MAX, XATTR_SIZE_MAX), '\0');
  const ssize_t length = ::listxattr(source.c_str(), buffer.data(), buffer.size());
  if (length < 0) return false;
  std::istringstream listed(buffer.substr(0, length));
  std::deque<std::string> names;
  for (std::string name; std::getline(listed, name, '\0');) {
    if (name.starts_with("user.")) names.push_front(name);
    if (cache::is_acl(name)) names.push_back(name);
  }
  bool took_all = true;
  for (const std::string& name : names) {
    const ssize_t size = ::getxattr(source.c_str(), name.c_str(), buffer.data(), buffer.size());
    took_all &=
        size >= 0 && ::setxattr(path_of(to).c_str(), name.c_str(), buffer.data(), size, 0) == 0;
  }
  return took_all;
}

// The owner comes first, as changing it clears the setuid bit. A file that cannot get its owner
// must not run as the importer either.
bool set_attributes(const Descriptor& file, const FileStatus& status) {
  mode_t mode = status.mode & ALLPERMS;
  const bool ours = status.owner == ::geteuid() && status.group == ::getegid();
  if (!ours && ::fchownat(file.get(), "", status.owner, status.group, AT_EMPTY_PATH) != 0) {
    mode &= ~(S_ISUID | S_ISGID);
  }
  const std::string path = path_of(file);
  const std::array times{status.accessed, status.modified};
  return (S_ISLNK(status.mode) || ::chmod(path.c_str(), mode) == 0) &&
         ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0;
}

}  // namespace lrufs::cli
