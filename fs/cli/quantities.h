#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "fs/cli/command.h"
#include "policy/limits.h"
#include "policy/quantity.h"
#include "store/util/error.h"

namespace lrufs::cli {

using policy::Quantity;

// The value of a flag, if it was given. It may be 0.
Result<std::optional<std::uint64_t>> quantity_flag(const Arguments& arguments,
                                                   std::string_view name, Quantity quantity);

// The --max-... flags, which `mount` and `resize` have in common.
std::vector<Flag> limit_flags();
Result<policy::LimitChanges> parse_limits(const Arguments& arguments);

}  // namespace lrufs::cli
