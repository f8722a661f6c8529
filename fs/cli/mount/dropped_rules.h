#pragma once

#include <string>
#include <vector>

#include "fs/cache/api/config.h"
#include "fs/cli/mount/settings.h"

namespace lrufs::cli {

// The remembered rules that `given` does not repeat, in their order.
std::vector<std::string> dropped_rules(const cache::RuleChoice& remembered,
                                       const cache::RuleChoice& given);

// A warning that names those, or "".
std::string dropped_rules_warning(const cache::RuleChoice& remembered,
                                  const cache::RuleChoice& given);

// A warning that names the rules that this mount will drop, or "". It reads the store in a child
// and changes nothing. A store that does not open is left for the mount to complain of.
std::string dropped_rules_warning(const daemon::MountSettings& settings);

}  // namespace lrufs::cli
