#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace lrufs::policy {

// A go is a stretch of additions to a folder, and ends with this much quiet.
inline constexpr std::uint64_t kQuietMs = 10'000;
// A log, a stamp or a step of an installation makes one or two goes after the first.
inline constexpr std::uint32_t kGoesOfACollection = 3;
// Python writes there when it only reads a package, so it says nothing of the folders above.
inline constexpr std::string_view kBytecodeFolder = "__pycache__";

// What came to a folder, less what its users removed. So a temporary file adds nothing.
struct Addition {
  std::int64_t names = 0;
  std::int64_t bytes = 0;

  Addition operator-() const { return {-names, -bytes}; }
};

// How a folder has grown, go by go. A value is written about once, and a collection keeps growing.
struct Growth {
  std::uint64_t first_bytes = 0;  // 0 until a go with bytes has ended
  std::uint64_t later_bytes = 0;
  std::uint64_t later_goes = 0;
  Addition go;  // the latest, which the three above leave out

  [[nodiscard]] bool is_in_first_go() const { return first_bytes == 0; }

  void add(const Addition& more) { go = {go.names + more.names, go.bytes + more.bytes}; }

  // As it is once the latest go has ended, in a folder that holds `size` bytes then.
  [[nodiscard]] Growth ended(std::uint64_t size = 0) const {
    const std::uint64_t added = go.names > 0 && go.bytes > 0 ? go.bytes : 0;
    if (is_in_first_go()) return {std::max(added, size)};
    return {first_bytes, later_bytes + added, later_goes + (added > 0 ? 1 : 0)};
  }

  // As if all of it had come in one go, which has ended.
  [[nodiscard]] Growth as_one_go(std::uint64_t size) const {
    const Growth all = ended();
    return {std::max(all.first_bytes + all.later_bytes, size)};
  }

  [[nodiscard]] bool shows_a_collection() const {
    const Growth all = ended();
    return all.later_goes >= kGoesOfACollection && all.later_bytes >= all.first_bytes;
  }
};

}  // namespace lrufs::policy
