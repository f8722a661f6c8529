#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

// The rules that the test mounts with, the names that set them off, and what they must mean. It
// shares no code with the product's rules.
namespace lrufs::crossings {

enum Theme : std::uint32_t {
  kKeep = 1U << 0U,
  kGroup = 1U << 1U,
  kStem = 1U << 2U,
  kSidecar = 1U << 3U,
  kAtomic = 1U << 4U,
  kShare = 1U << 5U,
  kSplit = 1U << 6U,
  kMarker = 1U << 7U,
  kPointer = 1U << 8U,
  kTether = 1U << 9U,
  kQuota = 1U << 10U,
  kDefaults = 1U << 11U,  // the default rules are on, and the themes below are theirs
  kLogins = 1U << 12U,
  kCheckouts = 1U << 13U,
  kModels = 1U << 14U,
  kWheels = 1U << 15U,
};
using Themes = std::uint32_t;

struct ThemeText {
  Theme theme;
  std::string_view rules;    // the user's
  std::string_view files;    // names, with spaces between
  std::string_view folders;  // likewise
};
std::span<const ThemeText> all_themes();

std::string user_rules(Themes rules);

// The rules in force, asked about one name at a time.
struct Rulebook {
  using Has = std::function<bool(std::string_view)>;  // whether the folder has this name

  [[nodiscard]] bool is_group(std::string_view parent, std::string_view name) const;
  [[nodiscard]] bool is_marker(std::string_view name) const;
  [[nodiscard]] bool user_keeps(std::string_view name, bool is_folder) const;
  // Unless a folder above has a marker.
  [[nodiscard]] bool default_keeps(std::string_view parent, std::string_view name) const;
  // Files of one folder with the same key are one entry.
  [[nodiscard]] std::string stem_key(std::string_view path, std::string_view name,
                                     const Has& has) const;
  // Zero for none.
  [[nodiscard]] std::uint64_t quota_of(std::string_view path) const;

  Themes rules = 0;
};

// Whether any rule could keep this name, or make a symlink at this path a tether.
bool may_be_kept(std::string_view name);
bool may_be_tether(std::string_view path);

}  // namespace lrufs::crossings
