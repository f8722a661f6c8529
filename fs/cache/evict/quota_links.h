#pragma once

#include <cstdint>
#include <optional>

#include "fs/cache/entry/accounts.h"

// A file is one entry and counts toward one quota, and no quota may evict another's entries. So a
// link or a rename must not give a file names under two. These only look.
namespace lrufs::cache {

// Whether a name under `quota`, in place of `leaving` if that is not null, would do so.
bool would_span_quotas(const Node& file, const Link* leaving, const Directory& quota);

// For a folder whose files are to come under `quota`: the bytes that would join its own, of files
// that have their home elsewhere so far. None if a file would span quotas, or if there are too many
// links to tell.
std::optional<std::uint64_t> bytes_linked_into(const Directory& folder, const Directory& quota);

}  // namespace lrufs::cache
