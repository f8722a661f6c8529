#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// The names under which an entry is built in the target folder. A default rule makes a group of a
// folder with the first, so that it counts as the one entry that it will be.
namespace lrufs::cli {

inline constexpr std::string_view kDraftPrefix = ".tmpimport";

inline std::string draft_name(std::size_t index) {
  return std::string(kDraftPrefix) + (index == 0 ? "" : std::to_string(index));
}

inline bool is_draft_name(std::string_view name) {
  return name.starts_with(kDraftPrefix) &&
         name.find_first_not_of("0123456789", kDraftPrefix.size()) == std::string_view::npos;
}

}  // namespace lrufs::cli
