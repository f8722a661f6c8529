#include "fs/control/mount_table.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <deque>
#include <fstream>
#include <iterator>
#include <sstream>

namespace lrufs::control {
namespace {

constexpr int kMaxSymlinks = 40;

// The kernel writes spaces, tabs, newlines and backslashes as \ooo.
std::string unescape_field(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    unsigned char byte = 0;
    const bool escaped = field.size() >= 4 && field[0] == '\\' &&
                         std::from_chars(&field[1], &field[1] + 3, byte, 8).ptr == &field[1] + 3;
    text += escaped ? static_cast<char>(byte) : field[0];
    field.remove_prefix(escaped ? 4 : 1);
  }
  return text;
}

unsigned number_after(std::string_view text, std::string_view prefix) {
  unsigned number = 0;
  if (const auto at = text.find(prefix); at != std::string_view::npos) {
    std::from_chars(text.data() + at + prefix.size(), text.data() + text.size(), number);
  }
  return number;
}

// ID PARENT MAJOR:MINOR ROOT POINT OPTIONS [TAGS...] - TYPE SOURCE SUPERBLOCK_OPTIONS
std::optional<Mount> parse_mount(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream stream(line);
  for (std::string field; std::getline(stream, field, ' ');) fields.push_back(field);
  if (fields.size() < 10) return std::nullopt;
  const auto dash = std::find(fields.begin() + 6, fields.end(), "-");
  if (fields.end() - dash < 4) return std::nullopt;
  return Mount{.id = static_cast<int>(number_after(fields[0], "")),
               .parent_id = static_cast<int>(number_after(fields[1], "")),
               .device = makedev(number_after(fields[2], ""), number_after(fields[2], ":")),
               .root = unescape_field(fields[3]),
               .point = unescape_field(fields[4]),
               .type = dash[1],
               .source = unescape_field(dash[2]),
               .owner = number_after(dash[3], ",user_id="),
               .group = number_after(dash[3], ",group_id="),
               .read_only = fields[5].starts_with("ro") || dash[3].starts_with("ro"),
               .options = unescape_field(fields[5] + ',' + dash[3])};
}

// A ReadInnerLink for any path. What cannot be seen counts as a directory.
Result<std::string> target_at(const Location& location, const ReadInnerLink& read_inner) {
  if (location.mount) {
    return read_inner && !location.is_mount_point() ? read_inner(location) : std::string();
  }
  using enum std::filesystem::file_type;
  std::error_code error;
  const auto type = std::filesystem::symlink_status(location.path, error).type();
  if (type == symlink) return std::filesystem::read_symlink(location.path, error).string();
  if (type == directory || type == none) return std::string();
  return fail(type == not_found ? ENOENT : ENOTDIR);
}

}  // namespace

std::string Location::in_cache() const {
  std::filesystem::path inside = mount->root;
  if (path != mount->point) inside /= path.lexically_relative(mount->point);
  return inside.relative_path();
}

Result<MountTable> MountTable::read(const std::string& process) {
  const std::string file = "/proc/" + process + "/mountinfo";
  std::ifstream mountinfo(file);
  if (!mountinfo) return fail(ENOENT, "cannot read " + file + "; mount /proc first");
  return MountTable(mountinfo);
}

MountTable::MountTable(std::istream& mountinfo) {
  for (std::string line; std::getline(mountinfo, line);) {
    if (auto mount = parse_mount(line)) mounts_.push_back(std::move(*mount));
  }
}

std::vector<Mount> MountTable::caches() const {
  std::vector<Mount> found;
  std::ranges::copy_if(mounts_, std::back_inserter(found), &Mount::is_lrufs);
  return found;
}

std::optional<bool> MountTable::is_read_only(dev_t device, const std::string& path) const {
  if (std::ranges::count(mounts_, device, &Mount::device) == 0) return std::nullopt;
  return std::ranges::none_of(mounts_, [&](const Mount& mount) {
    return mount.device == device && !mount.read_only && is_within('/' + path, mount.root);
  });
}

const Mount* MountTable::mounted_on(const Mount* below, const std::filesystem::path& point) const {
  for (const Mount& mount : mounts_) {
    if (&mount == below || mount.point.native() != point.native()) continue;
    // The table does not list what is under its first mounts; in a chroot there are several.
    const auto is_parent = [&](const Mount& other) {
      return &other != &mount && other.id == mount.parent_id;
    };
    if (below != nullptr ? is_parent(*below) : std::ranges::none_of(mounts_, is_parent)) {
      return &mount;
    }
  }
  return nullptr;
}

const Mount* MountTable::holder_of(const std::filesystem::path& path) const {
  const Mount* holder = nullptr;
  std::filesystem::path walked;
  for (const std::filesystem::path& name : path) {
    walked /= name;
    while (const Mount* above = mounted_on(holder, walked)) holder = above;
  }
  return holder;
}

Result<Location> MountTable::locate(const std::filesystem::path& path,
                                    const ReadInnerLink& read_inner) const {
  if (path.empty()) return fail(ENOENT, "the path is empty; name a folder");
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  if (error) return fail_system(error.value(), "cannot find the current folder");

  Location location;
  int dead_end = 0;  // why `location` is no folder
  std::deque<std::filesystem::path> ahead(absolute.begin(), absolute.end());
  for (int symlinks = 0; !ahead.empty();) {
    const std::filesystem::path name = std::move(ahead.front());
    ahead.pop_front();
    if (name.empty() || name == ".") continue;
    if (name == ".." && dead_end != 0)
      return fail_system(dead_end, "cannot follow " + path.string());
    Location next{name == ".." ? location.path.parent_path() : location.path / name};
    if (const Mount* holder = holder_of(next.path); holder != nullptr && holder->is_lrufs()) {
      next.mount = *holder;
      if (ahead.empty()) return next;
    }
    const Result<std::string> text = target_at(next, read_inner);
    dead_end = text ? 0 : text.error().code;
    if (!text && dead_end != ENOENT && dead_end != ENOTDIR) return fail(text.error());
    if (!text || text->empty()) {
      location = std::move(next);
      continue;
    }
    if (++symlinks > kMaxSymlinks) return fail_system(ELOOP, "cannot follow " + path.string());
    const std::filesystem::path target(*text);
    ahead.insert(ahead.begin(), target.begin(), target.end());
  }
  return location;
}

std::vector<Mount> mounted_caches() {
  return MountTable::read().map(&MountTable::caches).value_or(std::vector<Mount>());
}

Result<Location> locate(const std::filesystem::path& path, const ReadInnerLink& read_inner) {
  return MountTable::read().and_then(
      [&](const MountTable& table) { return table.locate(path, read_inner); });
}

std::vector<Mount> mounts_like(const Mount& mount) {
  std::vector<Mount> mounts = mounted_caches();
  std::erase_if(mounts, [&](const Mount& other) { return !other.shows_same_cache(mount); });
  return mounts;
}

std::optional<Mount> find_remaining(const std::vector<Mount>& mounts) {
  for (const Mount& present : mounted_caches()) {
    for (const Mount& earlier : mounts) {
      if (present.shows_same_cache(earlier) && present.point == earlier.point) return present;
    }
  }
  return std::nullopt;
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

}  // namespace lrufs::control
