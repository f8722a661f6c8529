#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "store/util/error.h"

namespace lrufs::cli {

// The code of an Error that ends the program with status 2. No errno has this value.
inline constexpr int kWrongUsage = -1;

inline tl::unexpected<Error> wrong_usage(std::string message) {
  return fail(kWrongUsage, std::move(message));
}

struct Flag {
  std::string_view name;   // without its dashes
  std::string_view value;  // "SIZE"; empty for a switch
  std::string_view help;
  char letter = 0;  // of its short form
};

struct GivenFlag {
  std::string_view name;
  std::string value;
};

struct Arguments {
  std::vector<std::string> operands;
  std::vector<GivenFlag> flags;  // in the order given

  // The last value given.
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return value(name).has_value(); }
};

// One description serves parsing, --help, suggestions and the options of fstab.
struct Command {
  std::string_view name;
  std::vector<std::string_view> operands;
  std::string_view summary;
  std::string_view details;
  std::vector<Flag> flags;
  std::string_view examples;
  Result<> (*run)(const Arguments&) = nullptr;

  // "import SOURCE DIR"
  [[nodiscard]] std::string synopsis() const;
  [[nodiscard]] const Flag* find_flag(std::string_view flag_name) const;
};

// Parses what follows the command's name. Flags cannot be abbreviated, so that a new one never
// breaks a script. With --help, which every command has, the rest is not looked at.
Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words);

// The known word that `typed` is probably a slip for.
std::optional<std::string> nearest(std::string_view typed, const std::vector<std::string>& known);

}  // namespace lrufs::cli
