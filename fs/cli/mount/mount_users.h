#pragma once

#include <filesystem>
#include <string>

#include "fs/control/mount_table.h"

namespace lrufs::cli {

// "vim (pid 12), bash (pid 7)": those with a file, a mapping or their folder beneath `folder`, as
// far as this user may see.
std::string processes_using(const std::filesystem::path& folder);

// The same for one process of each mount namespace that still has a cache that was unmounted here.
std::string processes_with_copy_of(const Mount& mount);

}  // namespace lrufs::cli
