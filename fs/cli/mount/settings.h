#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "fs/cache/api/config.h"
#include "fs/cli/command.h"
#include "fs/cli/mount/log.h"
#include "fs/control/server.h"
#include "fs/fuse/filesystem.h"
#include "store/util/error.h"

namespace lrufs::cli {

// All that the arguments of `lrufs mount` say. Paths are absolute, and without symlinks.
struct MountSettings {
  cache::Config config;
  fuse::MountOptions mount;
  control::Audience audience = control::Audience::kOwner;
  bool foreground = false;
  bool nonempty = false;
  bool import_existing = false;
  bool force_import = false;
  std::optional<std::filesystem::path> log_file;
  LogLevel log_level = LogLevel::kInfo;
  // The flags that hold for as long as the mount, and that the store does not remember.
  std::vector<std::string> lasting_flags;
};

// "--NAME=VALUE", or "--NAME" for a switch.
std::string word_of(const GivenFlag& flag);

// In the order of --help.
std::vector<Flag> mount_flags();

// The operands are DIR, or STORE and DIR. Changes nothing, and sends no request to a mount at DIR.
Result<MountSettings> parse_mount_settings(const Arguments& typed);

}  // namespace lrufs::cli
