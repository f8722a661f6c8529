#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cli/import/source.h"

// Tells, from the rules and the times of a source's files, which of its folders were not filled in
// one go.
//
// To take a collection for one value costs some misses, and the next addition mends it. The
// opposite mistake serves a part of a value. So only a time that tools cannot set is evidence: tar
// restores modification times that lie years apart. The one exception is a folder of nothing but
// files named by hashes, which no package is, and which may be the copy of a cache.
namespace lrufs::cli {

// When a file came to its folder, in nanoseconds.
struct Arrival {
  std::string path;
  std::int64_t begin = 0;
  std::int64_t end = 0;                      // it may have been written until then
  bool is_exact = false;                     // otherwise it came at `begin` or at any time before
  std::optional<std::int64_t> hash_written;  // the modification time, if its name is a hash
};

// None for what is never an addition: all but regular files, empty files, and those in __pycache__.
std::optional<Arrival> arrival_of(const SourceItem& item);

// Paths from the source's root, which itself is "".
using FolderSet = std::set<std::string, std::less<>>;

// What the rules say of a source's folders.
struct RuledFolders {
  FolderSet split;
  FolderSet split_despite_markers;
  FolderSet marked;
};

// The folders that a rule splits, those to which a file came over 10 seconds after the one before,
// and all above those, but none that a marker holds together.
FolderSet find_collections(std::vector<Arrival> arrivals, const RuledFolders& ruled = {});

// The outermost folder above `path`, other than the root, that is no collection.
std::optional<std::string_view> whole_folder_above(std::string_view path,
                                                   const FolderSet& collections);

}  // namespace lrufs::cli
