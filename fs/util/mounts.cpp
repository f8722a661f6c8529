#include "fs/util/mounts.h"

#include <libmount/libmount.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <fstream>
#include <memory>
#include <sstream>

#include "fs/util/folders.h"

namespace lrufs {
namespace {

unsigned numeric_option(libmnt_fs* line, const char* name) {
  char* value = nullptr;
  size_t size = 0;
  unsigned number = 0;
  if (mnt_fs_get_option(line, name, &value, &size) == 0) {
    std::from_chars(value, value + size, number);
  }
  return number;
}

Mount mount_from(libmnt_fs* line) {
  const char* source = mnt_fs_get_source(line);
  return {.id = mnt_fs_get_id(line),
          .parent_id = mnt_fs_get_parent_id(line),
          .device = mnt_fs_get_devno(line),
          .root = mnt_fs_get_root(line),
          .point = mnt_fs_get_target(line),
          .type = mnt_fs_get_fstype(line),
          .source = source != nullptr ? source : "",
          .owner = numeric_option(line, "user_id"),
          .group = numeric_option(line, "group_id"),
          .read_only = mnt_fs_get_option(line, "ro", nullptr, nullptr) == 0,
          .options = mnt_fs_get_options(line)};
}

// The mount on `outer` that a walk to the path enters first, or null. Without one, the root.
const Mount* next_toward(const std::filesystem::path& path, const Mount* outer,
                         const std::vector<Mount>& mounts) {
  const Mount* first = nullptr;
  for (const Mount& mount : mounts) {
    if (!is_within(path, mount.point)) continue;
    const auto parent = std::ranges::find(mounts, mount.parent_id, &Mount::id);
    const bool is_root = parent == mounts.end() || &*parent == &mount;
    if (outer == (is_root ? nullptr : &*parent) &&
        (first == nullptr || is_within(first->point, mount.point))) {
      first = &mount;
    }
  }
  return first;
}

// Its filesystem, and its path in that.
std::pair<dev_t, std::filesystem::path> place_of(const std::filesystem::path& path,
                                                 const std::vector<Mount>& mounts) {
  const Mount* last = nullptr;
  while (const Mount* next = next_toward(path, last, mounts)) last = next;
  if (last == nullptr) return {0, path};
  if (path == last->point) return {last->device, last->root};
  return {last->device, last->root / path.lexically_relative(last->point)};
}

}  // namespace

Result<std::vector<Mount>> read_mounts(const std::string& process) {
  const std::string path = "/proc/" + process + "/mountinfo";
  const std::ifstream file(path);
  if (!file) return fail(ENOENT, "cannot read " + path + "; mount /proc first");
  std::ostringstream text;
  text << file.rdbuf();
  return parse_mounts(std::move(text).str());
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder,
               const std::vector<Mount>& mounts) {
  const auto shows_path = [&, own = place_of(path, mounts)](const std::filesystem::path& top) {
    const auto [device, place] = place_of(top, mounts);
    return device == own.first && is_within(own.second, place);
  };
  return is_within(path, folder) || shows_path(folder) ||
         std::ranges::any_of(mounts, [&](const Mount& mount) {
           return is_within(mount.point, folder) && shows_path(mount.point);
         });
}

// libmount looks at paths in two cases. It resolves the table's name, which is therefore empty, and
// it searches the disks for a source that is spelt "/dev/root".
std::vector<Mount> parse_mounts(std::string mountinfo) {
  for (size_t at = 0; (at = mountinfo.find(" /dev/root ", at)) != std::string::npos;) {
    mountinfo.insert(at + 1, "/");
  }
  const std::unique_ptr<libmnt_table, void (*)(libmnt_table*)> table(mnt_new_table(),
                                                                     mnt_unref_table);
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(
      fmemopen(mountinfo.data(), mountinfo.size(), "r"), fclose);
  if (table && stream) mnt_table_parse_stream(table.get(), stream.get(), "");

  std::vector<Mount> mounts;
  for (libmnt_fs* line = nullptr; mnt_table_first_fs(table.get(), &line) == 0;) {
    if (mnt_fs_is_kernel(line) != 0) mounts.push_back(mount_from(line));
    mnt_table_remove_fs(table.get(), line);
  }
  return mounts;
}

}  // namespace lrufs
