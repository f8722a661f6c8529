#include "fs/cli/commands/commands.h"
#include "fs/cli/quantities.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

Result<> run_clear(const Arguments& arguments) {
  const auto older_than = quantity_flag(arguments, "older-than", Quantity::kTime);
  if (!older_than) return fail(older_than.error());
  const auto verb = arguments.has("dry-run") ? control::Verb::kClearDryRun : control::Verb::kClear;
  return relay(arguments.operands.at(0), {.verb = verb, .older_than_ms = *older_than});
}

}  // namespace

Command clear_command() {
  return {
      .name = "clear",
      .operands = {"DIR"},
      .summary = "Evict all under a folder that is neither kept nor open",
      .details = "DIR may be any folder in a cache. Interrupting the command spares the rest.\n",
      .flags = {{"older-than", "TIME", "only entries that were not used for this long"},
                {"dry-run", "", "only list what would be evicted"}},
      .examples = "  lrufs clear ~/cache/pip --older-than 30d --dry-run\n",
      .run = run_clear};
}

}  // namespace lrufs::cli
