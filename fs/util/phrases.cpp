#include "fs/util/phrases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "fs/util/printable.h"

namespace lrufs {

std::string list_text(std::vector<std::string> items, std::size_t most_named) {
  if (const std::size_t count = items.size(); count > most_named) {
    items.resize(most_named);
    items.push_back(fmt::format("and {} more", count - most_named));
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-+=:,@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  // Within $'...', the shell undoes the escapes that printing adds.
  const std::string opening = cache::printable(word) == word ? "'" : "$'";
  std::string text = opening;
  for (const char letter : word) {
    text += letter == '\'' ? R"('"'")" + opening : std::string(1, letter);
  }
  return text + '\'';
}

}  // namespace lrufs
