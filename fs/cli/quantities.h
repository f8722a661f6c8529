#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "fs/cli/command.h"
#include "policy/limits.h"
#include "store/util/error.h"

namespace lrufs::cli {

enum class Quantity {
  kSize,   // in bytes: "512", "1.5G", "10 GiB", "2GB"
  kCount,  // "1000"
  kTime,   // in milliseconds: "250ms", "90s", "1.5h", "30d"
};

// The value of a flag, if it was given. It may be 0.
Result<std::optional<std::uint64_t>> quantity_flag(const Arguments& arguments,
                                                   std::string_view name, Quantity quantity);

// The --max-... flags, which `mount` and `resize` have in common.
std::vector<Flag> limit_flags();
Result<policy::LimitChanges> parse_limits(const Arguments& arguments);

}  // namespace lrufs::cli
