#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "store/util/error.h"

namespace lrufs {

// A line of /proc/self/mountinfo.
struct Mount {
  int id = 0;
  int parent_id = 0;
  dev_t device = 0;            // the same for all bind mounts of one filesystem
  std::filesystem::path root;  // what it shows of that filesystem: "/" but for a bind mount
  std::filesystem::path point;
  std::string type;
  std::string source;
  uid_t owner = 0;  // who made a FUSE mount
  gid_t group = 0;
  bool read_only = false;  // this mount of it, or the whole filesystem
  std::string options;     // of both, with commas between them

  [[nodiscard]] bool is_lrufs() const { return type == "fuse.lrufs"; }
  // The device alone does not tell: the kernel gives out its number again right after an unmount.
  [[nodiscard]] bool shows_same_cache(const Mount& other) const {
    return device == other.device && source == other.source;
  }
};

// The mounts of this process, or of the one with that number. It reads one file of /proc, and looks
// at no other path, since any mount may hang.
Result<std::vector<Mount>> read_mounts(const std::string& process = "self");
// Whether an absolute path is the folder or lies beneath it, by their names or through a bind
// mount.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder,
               const std::vector<Mount>& mounts);
// Leaves out the lines that it cannot read.
std::vector<Mount> parse_mounts(std::string mountinfo);

}  // namespace lrufs
