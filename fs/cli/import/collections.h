#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fs/cli/import/source.h"

// Tells, from the times of a source's files, which of its folders were not filled in one go.
//
// To take a collection for one value costs some misses, and the next addition mends it. The
// opposite mistake serves a part of a value. So only a time that tools cannot set is evidence: tar
// restores modification times that lie years apart.
namespace lrufs::cli {

// When a file came to its folder, in nanoseconds.
struct Arrival {
  std::string path;
  std::int64_t begin = 0;
  std::int64_t end = 0;   // it may have been written until then
  bool is_exact = false;  // otherwise it came at `begin` or at any time before
};

// None for what is never an addition: all but regular files, empty files, and those in __pycache__.
std::optional<Arrival> arrival_of(const SourceItem& item);

// The folders to which a file came over 10 seconds after the one before, and all above those. They
// are sorted, and "" is the root.
std::vector<std::string> find_collections(std::vector<Arrival> arrivals);

}  // namespace lrufs::cli
