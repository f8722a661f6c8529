#include "fs/cli/mount/mount_users.h"

#include <fmt/format.h>

#include <fstream>
#include <functional>
#include <set>
#include <vector>

#include "fs/util/folders.h"
#include "fs/util/phrases.h"

namespace lrufs::cli {
namespace {

// Goes by the text of the links in /proc, as following one would ask the mount.
bool process_uses(const std::filesystem::path& process, const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> links = paths_in(process / "fd");
  links.insert(links.end(), {process / "cwd", process / "root"});
  for (const std::filesystem::path& link : links) {
    std::error_code error;
    if (control::is_within(std::filesystem::read_symlink(link, error), folder)) return true;
  }
  const std::string mapped = fmt::format(" {}/", folder.string());
  std::ifstream maps(process / "maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(mapped) != std::string::npos) return true;
  }
  return false;
}

std::string processes_that(const std::function<bool(const std::filesystem::path&)>& match) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> found;
  for (const std::filesystem::path& process : paths_in("/proc")) {
    const std::string pid = process.filename();
    if (pid.find_first_not_of("0123456789") != std::string::npos || !match(process)) continue;
    std::string name;
    std::getline(std::ifstream(process / "comm"), name);
    found.push_back(fmt::format("{} (pid {})", name, pid));
  }
  return list_text(found, kMostNamed);
}

}  // namespace

std::string processes_using(const std::filesystem::path& folder) {
  return processes_that([&](const auto& process) { return process_uses(process, folder); });
}

std::string processes_with_copy_of(const Mount& mount) {
  std::set<int> seen;  // ids of mounts, since only its owner may read a process's namespace
  const std::string found = processes_that([&](const std::filesystem::path& process) {
    const Result<control::MountTable> table = control::MountTable::read(process.filename());
    if (!table) return false;
    bool is_new = false;
    for (const Mount& copy : table->caches()) {
      is_new |= copy.shows_same_cache(mount) && seen.insert(copy.id).second;
    }
    return is_new;
  });
  // A new mount here can only have been given the device number if no copy was left.
  return control::mounts_like(mount).empty() ? found : "";
}

}  // namespace lrufs::cli
