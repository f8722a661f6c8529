#pragma once

#include <span>
#include <string>
#include <vector>

#include "fs/cli/command.h"
#include "store/util/error.h"

namespace lrufs::cli {

// In the order of --help.
std::vector<Command> all_commands();

// Does what the words after the program's name say.
Result<> run_command_line(std::span<const std::string> words);

}  // namespace lrufs::cli
