#include "fs/cli/commands/commands.h"
#include "fs/cli/import/job.h"
#include "fs/cli/terminal.h"

namespace lrufs::cli {
namespace {

Result<> run_import(const Arguments& arguments) {
  Result<ImportJob> job = ImportJob::prepare({.source = arguments.operands.at(0),
                                              .target = arguments.operands.at(1),
                                              .force = arguments.has("force")});
  if (!job) return fail(job.error());
  return job->run().and_then(print);
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .operands = {"SOURCE", "DIR"},
          .summary = "Copy an existing cache folder in",
          .details =
              "Keeps links, holes, modes, times and the order of use, and never changes SOURCE.\n"
              "An entry that DIR has already is left as it is, so an import can be resumed.\n",
          .flags = {{"force", "", "if it does not all fit, import the most recent that do"}},
          .examples = "  lrufs import ~/.cache/ccache ~/cache/ccache\n",
          .run = run_import};
}

}  // namespace lrufs::cli
