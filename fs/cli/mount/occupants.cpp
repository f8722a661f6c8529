#include "fs/cli/mount/occupants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <vector>

#include "fs/cli/folders.h"
#include "fs/control/mount_table.h"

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

}  // namespace

std::string processes_using(const std::filesystem::path& folder) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> users;
  for (const std::filesystem::path& process : paths_in("/proc")) {
    const std::string pid = process.filename();
    if (pid.find_first_not_of("0123456789") != std::string::npos) continue;
    if (!process_uses(process, folder)) continue;
    std::string name;
    std::getline(std::ifstream(process / "comm"), name);
    users.push_back(fmt::format("{} (pid {})", name, pid));
  }
  if (const std::size_t count = users.size(); count > kMostNamed) {
    users.resize(kMostNamed);
    users.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  return fmt::format("{}", fmt::join(users, ", "));
}

}  // namespace lrufs::cli
