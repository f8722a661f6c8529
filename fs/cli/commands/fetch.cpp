#include "fs/cli/commands/commands.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

// The slash follows a symlink at the path's end.
Result<> run_fetch(const Arguments& arguments) {
  return relay(std::filesystem::path(arguments.operands.at(0)) / "", {control::Verb::kFetch});
}

}  // namespace

Command fetch_command() {
  return {.name = "fetch",
          .operands = {"DIR"},
          .summary = "Download the shared files beneath a folder",
          .details =
              "Takes the newest first, as far as they fit without evicting. The cache must be\n"
              "mounted with --remote, but DIR need not exist in it yet. Interrupting the\n"
              "command keeps the files that have arrived.\n",
          .examples = "  lrufs fetch ~/cache/ccache\n",
          .run = run_fetch};
}

}  // namespace lrufs::cli
