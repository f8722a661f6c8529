#include "fs/cli/commands/commands.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

Result<> run_watch(const Arguments& arguments) {
  using enum control::Verb;
  // The slash follows a symlink to a folder.
  return relay(arguments.operands.at(0) + '/', {arguments.has("json") ? kRemovalsJson : kRemovals});
}

}  // namespace

Command watch_command() {
  return {.name = "watch",
          .operands = {"DIR"},
          .summary = "Show evictions and rejections as they happen",
          .details =
              "DIR may be any folder in a cache. Each line has the cause, and the path whose\n"
              "write needed the room. It runs until it is interrupted or the cache is unmounted.\n",
          .flags = {{"json", "", "print a JSON object on each line"}},
          .examples = "  lrufs watch ~/cache/ccache\n",
          .run = run_watch};
}

}  // namespace lrufs::cli
