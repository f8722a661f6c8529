#pragma once

#include <filesystem>
#include <string>

namespace lrufs::cli {

// "vim (pid 12), bash (pid 7)": those with a file, a mapping or their folder beneath `folder`, as
// far as this user may see.
std::string processes_using(const std::filesystem::path& folder);

}  // namespace lrufs::cli
