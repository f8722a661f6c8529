#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace lrufs::cache {

// What the last daemon of the same connection to the kernel has left.
struct Inheritance {
  // What its `suspend` gave, or else its journal. Empty at a new mount.
  std::string_view state;
  // Whether the kernel still waits for the answer to a `Caller::request`.
  std::function<bool(std::uint64_t)> is_unanswered = [](std::uint64_t) { return false; };
};

}  // namespace lrufs::cache
