#include "fs/cli/commands/commands.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

Result<> run_explain(const Arguments& arguments) {
  return relay(arguments.operands.at(0), {control::Verb::kExplain});
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .operands = {"PATH"},
          .summary = "Tell when a file will be evicted, or why it was",
          .details =
              "Shows the entry of PATH, the rules that apply and its place in the LRU list.\n"
              "For an absent path, tells whether it was lately evicted or rejected, and why.\n",
          .examples = "  lrufs explain ~/cache/models/weights.bin\n",
          .run = run_explain};
}

}  // namespace lrufs::cli
