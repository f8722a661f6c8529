#include <cerrno>

#include "fs/cli/commands/commands.h"
#include "fs/cli/running_cache.h"
#include "fs/daemon/health.h"

namespace lrufs::cli {
namespace {

Result<> run_watch(const Arguments& arguments) {
  using enum control::Verb;
  // The slash follows a symlink to a folder.
  Result<RunningCache> cache = RunningCache::holding(arguments.operands.at(0) + '/');
  if (!cache) return fail(cache.error());
  for (;;) {
    const auto mounts = control::mounts_like(*cache->location().mount);
    Result<> ended = cache->relay({arguments.has("json") ? kRemovalsJson : kRemovals});
    const int code = ended ? 0 : ended.error().code;
    if (code != 0 && code != EPIPE && code != ESHUTDOWN) return ended;
    // An unmount ends the watch well, whichever side notices it first.
    if (!control::find_remaining(mounts)) return {};
    const pid_t last = cache->client().pid();
    // A reload or a crash ends the watch, but not the mount. The probe waits for the next daemon.
    const bool is_served = daemon::probe(*cache->location().mount) == daemon::Health::kAnswers &&
                           cache->client().ping();
    if (!is_served || (!ended && cache->client().pid() == last)) return ended;
  }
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
