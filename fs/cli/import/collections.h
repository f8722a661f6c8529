#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "fs/cli/import/directory.h"

// Tells from the times of a source's files whether a folder has grown as a collection does.
//
// To take a collection for one value costs some misses, and later additions mend it. The opposite
// mistake serves a part of a value. So only a time that tools cannot set is evidence: tar restores
// modification times that lie years apart. The one exception is a folder of nothing but files named
// by hashes, which no package is, and which may be the copy of a cache.
namespace lrufs::cli {

// When a file came to its folder, in nanoseconds.
struct Arrival {
  std::int64_t bytes = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;                      // it may have been written until then
  bool is_exact = false;                     // otherwise it came at `begin` or at any time before
  std::optional<std::int64_t> hash_written;  // the modification time, if its name is a hash
};

// Of a regular file.
Arrival arrival_of(std::string_view name, const FileStatus& status);

// Takes those of all files with bytes beneath the folder, and reorders them.
bool has_grown(std::span<Arrival> arrivals);

}  // namespace lrufs::cli
