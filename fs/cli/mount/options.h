#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fs/cli/command.h"
#include "fs/util/mounts.h"
#include "store/util/error.h"

namespace lrufs::cli {

struct ExpandedOptions {
  Arguments arguments;
  std::vector<std::string> for_kernel;
};

// Sorts out each `-o` list. An option that spells one of `flags`, as max_size=1G does, becomes that
// flag. Those that the kernel knows are passed on, and those meant for mount(8) are dropped.
Result<ExpandedOptions> expand_options(const Arguments& typed, const std::vector<Flag>& flags);

// libfuse ends an option at each comma that has no backslash, even within quotes.
std::string escaped_for_libfuse(std::string_view option);

// Of the options that the mount table shows, those that a mount has only if it is given them.
std::vector<std::string> given_options(std::string_view shown);

// "--store PATH -o allow_other": its flags, as far as the mount table shows them.
std::string flags_of(const Mount& mount);

}  // namespace lrufs::cli
