#pragma once

#include <filesystem>
#include <optional>

#include "store/records.h"
#include "store/util/error.h"

// The store that an export keeps: what it holds beyond the copy, and its mark of being outdated.
namespace lrufs::cli {

struct StoreSurvey {
  bool has_xattrs = false;
  store::Timestamp last_change = 0;  // of any name, contents or attribute
};

// Writes nothing, and starts threads. Of an open store it may miss the last moments.
Result<StoreSurvey> survey_store(const std::filesystem::path& folder);

// Whether the cache there was mounted without --xattr.
bool hides_xattrs(const std::filesystem::path& point);

// The mark says that the plain folder at `point` has taken over, and lasts until the next mount.
Result<> mark_as_exported(const std::filesystem::path& folder, const std::filesystem::path& point);
bool was_exported_to(const std::filesystem::path& folder, const std::filesystem::path& point);
void forget_export(const std::optional<std::filesystem::path>& folder);

}  // namespace lrufs::cli
