#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Parts of messages. Like all of a message, they are escaped only when they are printed.
namespace lrufs {

// "a, b, and 3 more"
std::string list_text(std::vector<std::string> items, std::size_t most_named);

// Quotes a word, if need be, so that bash and zsh read the printed text as that one word.
std::string shell_word(std::string_view word);

}  // namespace lrufs
