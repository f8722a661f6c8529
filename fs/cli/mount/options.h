#pragma once

#include <string>
#include <vector>

#include "fs/cli/command.h"
#include "store/util/error.h"

namespace lrufs::cli {

struct ExpandedOptions {
  Arguments arguments;
  std::vector<std::string> for_kernel;
};

// Sorts out each `-o` list. An option that spells one of `flags`, as max_size=1G does, becomes that
// flag. Those that the kernel knows are passed on, and those meant for mount(8) are dropped.
Result<ExpandedOptions> expand_options(const Arguments& typed, const std::vector<Flag>& flags);

}  // namespace lrufs::cli
