#pragma once

#include <vector>

#include "fs/cache/api/config.h"
#include "fs/cli/command.h"
#include "store/util/error.h"

namespace lrufs::cli {

// The flags of `mount` that choose rules.
std::vector<Flag> rule_flags();

// Sets `config.rules` if any of them was given. Needs `config.mount_point`.
Result<> parse_rule_flags(const Arguments& arguments, cache::Config& config);

}  // namespace lrufs::cli
