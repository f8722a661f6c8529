#include "fs/cli/commands/commands.h"
#include "fs/cli/quantities.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

Result<> run_resize(const Arguments& arguments) {
  if (arguments.flags.empty()) return wrong_usage("resize needs a limit, such as --max-size 10G");
  return parse_limits(arguments).and_then([&](const policy::LimitChanges& limits) {
    return relay(arguments.operands.at(0), {.verb = control::Verb::kResize, .limits = limits});
  });
}

}  // namespace

Command resize_command() {
  return {.name = "resize",
          .operands = {"DIR"},
          .summary = "Change limits while mounted",
          .details =
              "Evicts what no longer fits. The store remembers the new limits, and those not\n"
              "given stay as they are. 'unlimited' switches a limit off.\n",
          .flags = limit_flags(),
          .examples = "  lrufs resize ~/cache --max-size 20G --max-age 30d\n",
          .run = run_resize};
}

}  // namespace lrufs::cli
