#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "fs/cli/import/directory.h"
#include "store/util/descriptor.h"

namespace lrufs::cli {

// A name in the folder that is imported.
struct SourceItem {
  std::string path;  // from the source's root
  FileStatus status;
  std::optional<std::size_t> whole_folder;  // numbers the one that it is, or is in; see ImportPlan
};

// Opens a file or folder for reading, and anything else with O_PATH. Access times stay as they are,
// if this user may ask that.
//
// It fails with ENOENT unless the name still has the type, mode and owner that it was listed with,
// as the copy gets those: else one user's file could be handed to another.
Descriptor open_item(const Directory& source, const SourceItem& item);

}  // namespace lrufs::cli
