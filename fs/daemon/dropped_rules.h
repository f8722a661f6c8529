#pragma once

#include <string>

#include "fs/cache/api/config.h"

namespace lrufs::daemon {

// A warning that names the remembered rules that `given` does not repeat, or "".
std::string dropped_rules_warning(const cache::RuleChoice& remembered,
                                  const cache::RuleChoice& given);

}  // namespace lrufs::daemon
