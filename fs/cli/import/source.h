#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <string>

#include "store/util/descriptor.h"
#include "store/util/error.h"

// Reading the folder that is imported. Access times stay as they are, if this user may ask that.
namespace lrufs::cli {

using FolderContents = std::map<std::string, struct stat>;

// Opens for reading, with these further flags.
Descriptor open_unnoticed(const std::filesystem::path& path, int flags);
// Follows no symlink in the folder, and leaves out what vanishes meanwhile.
Result<FolderContents> read_folder(const std::filesystem::path& path);

}  // namespace lrufs::cli
