#include "fs/cli/command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace lrufs::cli {
namespace {

// Levenshtein's, in which swapping two neighbours is also one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> before;
  std::vector<std::size_t> last(to.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    std::vector<std::size_t> row(to.size() + 1, i);
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
    before = std::exchange(last, std::move(row));
  }
  return last.back();
}

tl::unexpected<Error> unknown_flag(const Command& command, std::string_view typed) {
  std::vector<std::string> known{"help"};
  for (const Flag& flag : command.flags) known.emplace_back(flag.name);
  const auto guess =
      nearest(typed.substr(std::min(typed.find_first_not_of('-'), typed.size())), known);
  return wrong_usage(fmt::format("{} has no flag '{}'; {}", command.name, typed,
                                 guess ? fmt::format("did you mean --{}?", *guess)
                                       : fmt::format("see 'lrufs {} --help'", command.name)));
}

// Takes one flag, and its value, from the front of `words`.
Result<GivenFlag> take_flag(const Command& command, std::span<const std::string>& words) {
  const std::string_view word = words.front();
  words = words.subspan(1);
  std::string_view typed = word.substr(0, word.find('='));
  const Flag* flag = nullptr;
  std::optional<std::string_view> value;
  if (word.starts_with("--")) {
    flag = command.find_flag(typed.substr(2));
    if (typed != word) value = word.substr(typed.size() + 1);
  } else if (const auto found = std::ranges::find(command.flags, word[1], &Flag::letter);
             found != command.flags.end() && (word.size() == 2 || !found->value.empty())) {
    flag = &*found;
    if (word.size() > 2) value = word.substr(2);
  }
  if (flag == nullptr) return unknown_flag(command, typed);

  if (flag->value.empty()) {
    if (value) return wrong_usage(fmt::format("{0} takes no value; write just {0}", typed));
    return GivenFlag{flag->name, {}};
  }
  if (!value && !words.empty() && !words.front().starts_with("--")) {
    value = words.front();
    words = words.subspan(1);
  }
  if (!value || value->empty()) {
    return wrong_usage(fmt::format("{0} needs a value; write {0} {1}", typed, flag->value));
  }
  return GivenFlag{flag->name, std::string(*value)};
}

}  // namespace

std::optional<std::string> Arguments::value(std::string_view name) const {
  const auto found = std::find_if(flags.rbegin(), flags.rend(),
                                  [&](const GivenFlag& flag) { return flag.name == name; });
  return found == flags.rend() ? std::nullopt : std::optional(found->value);
}

std::string Command::synopsis() const {
  return fmt::format("{} {}", name, fmt::join(operands, " "));
}

const Flag* Command::find_flag(std::string_view flag_name) const {
  const auto found = std::ranges::find(flags, flag_name, &Flag::name);
  return found == flags.end() ? nullptr : &*found;
}

Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words) {
  if (std::any_of(words.begin(), std::ranges::find(words, "--"),
                  [](const std::string& word) { return word == "--help" || word == "-h"; })) {
    return Arguments{.flags = {{"help", {}}}};
  }
  Arguments arguments;
  while (!words.empty() && words.front() != "--") {
    if (words.front().size() > 1 && words.front().starts_with('-')) {
      Result<GivenFlag> flag = take_flag(command, words);
      if (!flag) return fail(flag.error());
      arguments.flags.push_back(std::move(*flag));
    } else {
      arguments.operands.push_back(words.front());
      words = words.subspan(1);
    }
  }
  if (!words.empty()) {
    arguments.operands.insert(arguments.operands.end(), words.begin() + 1, words.end());
  }

  const std::size_t given = arguments.operands.size();
  const std::size_t wanted = command.operands.size();
  const std::string usage = "lrufs " + command.synopsis();
  if (given < wanted) {
    return wrong_usage(fmt::format("{} is missing; write '{}'", command.operands[given], usage));
  }
  if (given > wanted) {
    return wrong_usage(
        fmt::format("'{}' is one argument too many; write '{}', put a flag before any other "
                    "value, and quote what has a space or a *",
                    arguments.operands[wanted], usage));
  }
  if (std::ranges::count(arguments.operands, "") > 0) {
    return wrong_usage(fmt::format("an argument is empty; write '{}'", usage));
  }
  return arguments;
}

std::optional<std::string> nearest(std::string_view typed, const std::vector<std::string>& known) {
  constexpr std::size_t kShortestPart = 3;
  std::optional<std::string> best;
  // Of two that are as near, the one with the same first letter: "umount" is not "mount".
  std::pair<std::size_t, bool> least(typed.size() <= kShortestPart ? 2 : 3, false);
  for (const std::string& word : known) {
    const std::pair distance(edit_distance(typed, word), !typed.starts_with(word.front()));
    if (distance < least) {
      least = distance;
      best = word;
    }
  }
  if (best || typed.size() < kShortestPart) return best;
  const auto whole = std::ranges::find_if(
      known, [&](const std::string& word) { return word.find(typed) != std::string::npos; });
  return whole == known.end() ? std::nullopt : std::optional(*whole);
}

}  // namespace lrufs::cli
