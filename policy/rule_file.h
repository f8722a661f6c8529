#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "policy/glob.h"
#include "policy/rules.h"

namespace lrufs::policy {

enum class RuleKind {
  kKeep,
  kGroup,
  kSplit,
  kMarker,
  kQuota,
  kAtomic,
  kShare,
  kTether,
  kPointer,
  kStem,
  kSidecar,
  kSeries,
};

// Whether the `*` in this kind's globs stands for a text that several names have in common.
constexpr bool joins_by_name(RuleKind kind) {
  return kind == RuleKind::kStem || kind == RuleKind::kSidecar || kind == RuleKind::kSeries;
}

// One line of a rules file.
struct Rule {
  RuleKind kind{};
  bool exempts = false;  // its globs begin with `!`
  std::vector<Glob> globs;
  std::vector<MarkerName> names;  // of a `marker` rule, which has no globs
  bool marks_parent = false;      // its names begin with `*/`
  std::uint64_t size = 0;         // of a `quota` rule
  std::string text;               // without comment and spare blanks; parses to the same rule
};

// The rules in `text`, or what is wrong with its first bad line.
tl::expected<std::vector<Rule>, SyntaxError> parse_rules(std::string_view text,
                                                         std::string_view origin);

// The size of a quota in these rules that may lack its unit, if there is one.
std::optional<std::uint64_t> small_bare_quota(std::string_view rules);

}  // namespace lrufs::policy
