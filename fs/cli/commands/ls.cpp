#include "fs/cli/commands/commands.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

Result<> run_ls(const Arguments& arguments) {
  const auto verb = arguments.has("json") ? control::Verb::kListJson : control::Verb::kList;
  return relay(arguments.operands.at(0), {verb});
}

}  // namespace

Command ls_command() {
  return {.name = "ls",
          .operands = {"DIR"},
          .summary = "List entries, next victim first",
          .details =
              "DIR may be any folder in a cache. Kept entries come last, and paths start at the\n"
              "cache's root. Listing is not a use.\n",
          .flags = {{"json", "", "print a JSON array"}},
          .examples = "  lrufs ls ~/cache | head\n",
          .run = run_ls};
}

}  // namespace lrufs::cli
