#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::cli {

struct FileStatus {
  mode_t mode = 0;
  uid_t owner = 0;
  gid_t group = 0;
  std::uint32_t links = 1;
  std::pair<dev_t, ino_t> identity;
  dev_t device = 0;  // that a device node stands for
  std::uint64_t size = 0;
  timespec accessed{};
  timespec modified{};
  timespec changed{};
  std::optional<timespec> born;  // not every filesystem records it
  std::uint64_t allocated = 0;   // bytes, without holes
};

// Of an open file, which may be a symlink. Without a descriptor, errno stays as it was.
std::optional<FileStatus> read_status(const Descriptor& file);

// A time in nanoseconds. One that is too far from 1970 for that is clamped.
std::int64_t nanoseconds_of(const timespec& time);

// Whether `other`, a file of the same name, is newer than `file` or is a copy of it.
bool is_superseded(const FileStatus& file, const FileStatus& other);

// A path that leads to exactly this open file, for the calls that take no O_PATH descriptor.
std::string path_of(const Descriptor& file);

using FolderContents = std::map<std::string, FileStatus>;

// Lists a folder that is open for reading, and leaves out what vanishes meanwhile.
Result<FolderContents> read_folder(Descriptor folder);

enum class IfPresent { kKeep, kReplace };

// An open folder, and the file calls on paths beneath it. No call follows a symlink, in any part of
// a path, so another user who changes the tree meanwhile cannot lead it elsewhere. The empty path
// is the folder itself. A call that gives false or no descriptor has set errno.
class Directory {
 public:
  enum class IfAbsent { kFail, kMake };

  // `path` is absolute. Fails with ENOTDIR if a part of it is a symlink.
  static Result<Directory> open_root(const std::filesystem::path& path, IfAbsent if_absent);

  // The same folder, also once a mount has covered it.
  [[nodiscard]] const Descriptor& descriptor() const { return root_; }
  // For messages only.
  [[nodiscard]] std::string describe(const std::string& path) const;
  // Whether `open_root` made it.
  [[nodiscard]] bool is_new() const { return is_new_; }

  [[nodiscard]] Descriptor open(const std::string& path, int flags, mode_t mode = 0) const;
  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] std::optional<FileStatus> status(const std::string& path) const {
    return read_status(open(path, O_PATH));
  }
  [[nodiscard]] bool make_folder(const std::string& path, mode_t mode) const;
  [[nodiscard]] bool make_special(const std::string& path, mode_t mode, dev_t device) const;
  [[nodiscard]] bool make_symlink(const std::string& path, const std::string& text) const;
  [[nodiscard]] bool link(const std::string& from, const std::string& to) const;
  // With kKeep it fails with EEXIST rather than replace anything.
  [[nodiscard]] bool rename(const std::string& from, const std::string& to,
                            IfPresent if_present = IfPresent::kKeep) const;
  // Lets its owner change a folder, as some tools make theirs read-only. Gives the mode that it
  // had, if that did not.
  std::optional<mode_t> unlock(const std::string& folder) const;
  void remove_if_empty(const std::string& path) const;
  // Removes as much as it can.
  void remove_tree(const std::string& path) const;

 private:
  Directory(Descriptor root, std::filesystem::path path, bool is_new)
      : root_(std::move(root)), path_(std::move(path)), is_new_(is_new) {}

  // Gives what the system call in `call` gives for the last name and its open folder, or -1.
  int at(const std::filesystem::path& path,
         const std::function<int(int folder, const char* name)>& call) const;

  Descriptor root_;
  std::filesystem::path path_;
  bool is_new_;
};

}  // namespace lrufs::cli
