#include "fs/cli/commands/commands.h"
#include "fs/cli/running_cache.h"

namespace lrufs::cli {
namespace {

Result<> run_pin(const Arguments& arguments) {
  return relay(arguments.operands.at(0), {control::Verb::kPin});
}

Result<> run_unpin(const Arguments& arguments) {
  return relay(arguments.operands.at(0), {control::Verb::kUnpin});
}

}  // namespace

Command pin_command() {
  return {.name = "pin",
          .operands = {"PATH"},
          .summary = "Keep an entry from eviction",
          .details =
              "Pins the entry of PATH, or all beneath a folder. A pin lasts across remounts,\n"
              "and what it keeps still counts toward the limits.\n",
          .examples = "  lrufs pin ~/cache/models/weights.bin\n",
          .run = run_pin};
}

Command unpin_command() {
  return {.name = "unpin",
          .operands = {"PATH"},
          .summary = "Let a pinned entry be evicted again",
          .details = "What a keep rule matches stays kept.\n",
          .examples = "  lrufs unpin ~/cache/models/weights.bin\n",
          .run = run_unpin};
}

}  // namespace lrufs::cli
