#pragma once

#include <cstdint>
#include <string_view>
#include <tl/expected.hpp>

namespace lrufs::policy {

enum class Quantity {
  kSize,   // in bytes: "512", "1.5G", "10 GiB", "2GB"
  kCount,  // "1000"
  kTime,   // in milliseconds: "250ms", "90s", "1.5h", "30d"
};

// Exact, and rounded down. The error completes a sentence about the text.
tl::expected<std::uint64_t, std::string_view> parse_quantity(std::string_view text,
                                                             Quantity quantity);

// Whether a size is under 1024 and has no unit, which may be a slip.
bool is_small_bare_size(std::string_view text);

}  // namespace lrufs::policy
