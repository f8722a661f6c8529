#include "fs/cli/commands/commands.h"
#include "fs/cli/running_cache.h"
#include "fs/cli/terminal.h"

namespace lrufs::cli {
namespace {

Result<> run_stats(const Arguments& arguments) {
  const auto verb = arguments.has("json") ? control::Verb::kStatsJson : control::Verb::kStats;
  return relay(arguments.operands.at(0), {verb, output_style()});
}

}  // namespace

Command stats_command() {
  return {.name = "stats",
          .operands = {"DIR"},
          .summary = "Show how full a cache is, and how well it hits",
          .details =
              "Also shows which folders take the room, which limit binds, how long an unused\n"
              "entry lasts, and the hit rate that other sizes would have had. Counts start at\n"
              "the mount. Exits with 1 if the daemon is dead, silent or stuck.\n",
          .flags = {{"json", "", "print one JSON object"}},
          .examples = "  lrufs stats ~/cache\n",
          .run = run_stats};
}

}  // namespace lrufs::cli
