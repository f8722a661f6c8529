#pragma once

#include <string>
#include <vector>

#include "fs/cli/command.h"
#include "fs/daemon/settings.h"
#include "store/util/error.h"

namespace lrufs::cli {

// "--NAME=VALUE", or "--NAME" for a switch.
std::string word_of(const GivenFlag& flag);

// In the order of --help.
std::vector<Flag> mount_flags();

// The operands are DIR, or STORE and DIR. Changes nothing, and sends no request to a mount at DIR.
Result<daemon::MountSettings> parse_mount_settings(const Arguments& typed);

}  // namespace lrufs::cli
