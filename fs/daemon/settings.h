#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fs/cache/api/config.h"
#include "fs/control/server.h"
#include "fs/daemon/log.h"
#include "fs/fuse/filesystem.h"

namespace lrufs::daemon {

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

}  // namespace lrufs::daemon
