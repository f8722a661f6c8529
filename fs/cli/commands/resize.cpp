#include "fs/cli/commands/commands.h"
#include "fs/cli/quantities.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

Result<> run_resize(const Arguments& arguments) {
  if (arguments.flags.empty()) return wrong_usage("resize needs a limit, such as --max-size 10G");
  const Result<policy::LimitChanges> limits = parse_limits(arguments);
  if (!limits) return fail(limits.error());
  // The slash follows a symlink to a folder.
  return relay(arguments.operands.at(0) + '/', {.verb = control::Verb::kResize, .limits = *limits});
}

}  // namespace

Command resize_command() {
  return {.name = "resize",
          .operands = {"DIR"},
          .summary = "Change limits while mounted",
          .details =
              "Evicts what no longer fits. The store remembers the new limits, and those not\n"
              "given stay as they are. 'unlimited' switches a limit off.\n"
              "On a folder inside the cache, --max-size sets that folder's quota.\n",
          .flags = limit_flags(),
          .examples =
              "  lrufs resize ~/cache --max-size 20G --max-age 30d\n"
              "  lrufs resize ~/cache/huggingface --max-size 10G\n",
          .run = run_resize};
}

}  // namespace lrufs::cli
