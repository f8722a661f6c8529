#include "policy/rule_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "policy/quantity.h"

namespace lrufs::policy {
namespace {

constexpr std::size_t kMaxRulesBytes = std::size_t{1} << 20U;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr std::array<std::pair<std::string_view, RuleKind>, 12> kKindNames{{
    {"keep", RuleKind::kKeep},
    {"group", RuleKind::kGroup},
    {"split", RuleKind::kSplit},
    {"marker", RuleKind::kMarker},
    {"quota", RuleKind::kQuota},
    {"stem", RuleKind::kStem},
    {"atomic", RuleKind::kAtomic},
    {"share", RuleKind::kShare},
    {"sidecar", RuleKind::kSidecar},
    {"series", RuleKind::kSeries},
    {"pointer", RuleKind::kPointer},
    {"tether", RuleKind::kTether},
}};

// Quotes the user's text, short enough for a one-line error.
std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  return fmt::format("'{}{}'", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

// Takes a line off `text`, whichever system's line end it has.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

// The words before any comment. A blank after a backslash is part of its word.
std::vector<std::string_view> split_words(std::string_view line) {
  std::vector<std::string_view> words;
  for (;;) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.empty() || line.front() == '#') return words;
    std::size_t end = 0;
    while (end < line.size() && line[end] != ' ' && line[end] != '\t') {
      end += line[end] == '\\' ? 2 : 1;
    }
    words.push_back(line.substr(0, end));
    line.remove_prefix(words.back().size());
  }
}

// Why a well-formed glob cannot serve in `rule`, completing the sentence "the glob …".
std::optional<std::string> misfit(const Rule& rule, const Glob& glob) {
  if (rule.exempts || !joins_by_name(rule.kind)) return std::nullopt;
  const NamePattern& name = glob.parts.back().pattern;
  if (glob.directories_only) return "ends in a slash, but this rule joins files; remove the slash";
  if (!name.has_star()) {
    return "needs a * in its file name, for the text that the files have in common; write a space "
           "within a glob as '\\ '";
  }
  if (rule.kind == RuleKind::kSeries && !name.fill("")) {
    return "must name one marker for each stem; leave one * as the only wildcard in its file name";
  }
  return std::nullopt;
}

// The error completes the sentence "the glob …".
tl::expected<Glob, std::string> parse_glob_of(const Rule& rule, std::string_view word) {
  if (word.starts_with('!') != rule.exempts) {
    return tl::unexpected<std::string>(
        "mixes a rule with an exemption; give the ! globs a line of their own");
  }
  word.remove_prefix(rule.exempts ? 1 : 0);
  if (word.size() > 1 && (word.front() == '"' || word.front() == '\'') &&
      word.back() == word.front()) {
    return tl::unexpected<std::string>(
        "is in quotes; remove them, or put a backslash before the first");
  }
  auto glob = Glob::parse(word);
  if (!glob) return glob;
  if (auto problem = misfit(rule, *glob)) return tl::unexpected(std::move(*problem));
  return glob;
}

tl::expected<Rule, std::string> with_marker_names(Rule rule,
                                                  const std::vector<std::string_view>& words) {
  constexpr std::string_view kInSubfolder = "*/";
  rule.marks_parent = words.front().starts_with(kInSubfolder);
  for (const std::string_view word : words) {
    if (word.starts_with(kInSubfolder) != rule.marks_parent) {
      return tl::unexpected<std::string>("begin all names of a marker with */, or none");
    }
    std::string_view name = word.substr(rule.marks_parent ? kInSubfolder.size() : 0);
    const bool is_directory = name.ends_with('/');
    name.remove_suffix(is_directory ? 1 : 0);
    if (name.empty() || name.starts_with('!') ||
        name.find_first_of("/*?[\\") != std::string::npos) {
      return tl::unexpected(fmt::format(
          "{} is not a plain name; a marker takes the names that a folder holds, and 'split' "
          "exempts a folder from it",
          excerpt(word)));
    }
    rule.names.push_back({std::string(name), is_directory});
    rule.text.append(" ").append(word);
  }
  return rule;
}

// Takes "=SIZE" off the end of a quota's glob.
tl::expected<std::uint64_t, std::string> take_size(std::string_view& glob) {
  const std::size_t equals = glob.rfind('=');
  if (equals == std::string_view::npos || equals == 0) {
    return tl::unexpected(
        fmt::format("the quota {} needs a glob and a size, as in models/=20G", excerpt(glob)));
  }
  const std::string_view text = glob.substr(equals + 1);
  glob = glob.substr(0, equals);
  const auto size = parse_quantity(text, Quantity::kSize);
  if (size && *size > 0) return *size;
  return tl::unexpected(fmt::format("the quota {} {}", excerpt(text),
                                    size ? "allows nothing; write a larger one" : size.error()));
}

// `words` lie in one line, and are at least one.
tl::expected<Rule, std::string> parse_rule(std::vector<std::string_view> words) {
  const std::string_view keyword = words.front();
  words.erase(words.begin());
  const auto* const known = std::find_if(kKindNames.begin(), kKindNames.end(),
                                         [&](const auto& kind) { return kind.first == keyword; });
  if (known == kKindNames.end()) {
    return tl::unexpected(fmt::format(
        "{} is no kind of rule; begin the line with keep, group, split, quota, stem, atomic, "
        "share, marker, sidecar, series, pointer or tether",
        excerpt(keyword)));
  }
  if (words.empty()) {
    return tl::unexpected(
        fmt::format("{} needs a glob after it; write \\# for a # that begins one", keyword));
  }

  Rule rule{.kind = known->second,
            .exempts = words.front().starts_with('!'),
            .text = std::string(keyword)};
  if (rule.kind == RuleKind::kMarker) return with_marker_names(std::move(rule), words);
  if (rule.kind == RuleKind::kPointer && !rule.exempts) {
    if (words.size() != 2) {
      return tl::unexpected<std::string>(
          "pointer needs two globs, for the pointers and for their targets; write a space within "
          "a glob as '\\ '");
    }
  } else if (!joins_by_name(rule.kind)) {
    // There is one glob, so its spaces need no backslash.
    words = {std::string_view(words.front().begin(), words.back().end())};
  }
  for (std::string_view word : words) {
    rule.text.append(" ").append(word);
    if (rule.kind == RuleKind::kQuota && !rule.exempts) {
      const auto size = take_size(word);
      if (!size) return tl::unexpected(size.error());
      rule.size = *size;
    }
    auto glob = parse_glob_of(rule, word);
    if (!glob) return tl::unexpected(fmt::format("the glob {} {}", excerpt(word), glob.error()));
    rule.globs.push_back(std::move(*glob));
  }
  return rule;
}

tl::unexpected<SyntaxError> refuse(std::string_view place, std::string_view cause) {
  return tl::unexpected(SyntaxError{fmt::format("{}: {}", place, cause)});
}

}  // namespace

tl::expected<std::vector<Rule>, SyntaxError> parse_rules(std::string_view text,
                                                         std::string_view origin) {
  std::vector<Rule> rules;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    const auto place = [&] {
      return origin.starts_with("--") ? std::string(origin) : fmt::format("{}:{}", origin, number);
    };
    if (line.find('\0') != std::string_view::npos) {
      return refuse(place(), "this is UTF-16, or not text; save the file as UTF-8");
    }
    // On any line, as files that were joined have their marks in the middle.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    auto words = split_words(line);
    if (words.empty()) continue;
    auto rule = parse_rule(std::move(words));
    if (!rule) return refuse(place(), rule.error());
    rules.push_back(std::move(*rule));
  }
  return rules;
}

std::optional<std::uint64_t> small_bare_quota(std::string_view rules) {
  for (const Rule& rule : parse_rules(rules, "").value_or(std::vector<Rule>())) {
    if (rule.size > 0 && is_small_bare_size(rule.text.substr(rule.text.rfind('=') + 1))) {
      return rule.size;
    }
  }
  return std::nullopt;
}

tl::expected<std::string, SyntaxError> normalize_rules(std::string_view text,
                                                       std::string_view origin) {
  if (text.size() > kMaxRulesBytes) {
    return refuse(origin, "rules may take at most 1 MiB; use fewer and wider globs");
  }
  const auto rules = parse_rules(text, origin);
  if (!rules) return tl::unexpected(rules.error());
  std::string normal;
  for (const Rule& rule : *rules) normal.append(rule.text).append("\n");
  return normal;
}

}  // namespace lrufs::policy
