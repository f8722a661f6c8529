#include <fmt/format.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <string>

#include "fs/cli/commands/commands.h"
#include "fs/cli/import/copier.h"
#include "fs/cli/import/fit.h"
#include "fs/cli/import/plan.h"
#include "fs/cli/process.h"
#include "fs/cli/running_cache.h"
#include "fs/cli/terminal.h"
#include "fs/report/words.h"

namespace lrufs::cli {
namespace {

volatile std::sig_atomic_t import_interrupted = 0;

struct ImportJob {
  std::filesystem::path source;
  control::Location target;
  policy::Rules rules;
  control::Room room;
  bool force = false;
};

Result<> require_apart(const control::Location& source, const control::Location& target) {
  const bool in_same_cache = source.mount && source.mount->device == target.mount->device;
  if (!in_same_cache && !control::is_within(target.path, source.path)) return {};
  return fail(EINVAL, fmt::format("{} and the cache overlap; move the old folder aside first",
                                  source.path.string()));
}

Result<ImportJob> prepare_import(const Arguments& arguments, RunningCache& cache) {
  const Result<control::Location> source = RunningCache::locate_folder(arguments.operands.at(0));
  if (!source) return fail(source.error());
  if (Result<> apart = require_apart(*source, cache.location()); !apart) return fail(apart.error());
  Result<control::ImportTerms> terms =
      cache.gather({control::Verb::kImport}).and_then(control::decode_import_terms);
  if (!terms) return fail(terms.error());
  auto rules = policy::Rules::compile(std::move(terms->rules));
  if (!rules) return fail(EPROTO, rules.error().message);
  return ImportJob{source->path, cache.location(), std::move(*rules), terms->room,
                   arguments.has("force")};
}

std::string import_summary(const Imported& imported, std::uint64_t dropped) {
  std::string text = "Imported " + report::amount_text(imported.entries, imported.bytes);
  const auto mention = [&](std::uint64_t count, std::string_view why) {
    if (count > 0) text += fmt::format("; {} {}", report::count_text(count), why);
  };
  mention(dropped, "did not fit");
  mention(imported.present, "already in the cache");
  mention(imported.vanished, "vanished meanwhile");
  return text + ".\n";
}

// Runs in a child, which a signal only asks to stop, so that it leaves no part of an entry.
Result<std::string> import_apart(ImportJob& job, const control::Channel& parent) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(signal, [](int) { import_interrupted = 1; });
  }
  auto due = std::chrono::steady_clock::now();
  const ImportProgress progress = [&](const std::function<std::string()>& line) -> Result<> {
    if (import_interrupted != 0) return fail(EINTR, "the import was interrupted; run it again");
    const auto now = std::chrono::steady_clock::now();
    if (now < due) return {};
    due = now + std::chrono::milliseconds(100);
    return parent.send(control::Kind::kProgress, line());
  };

  Result<ImportPlan> plan = plan_import(job.source, job.target.in_cache(), job.rules, progress);
  if (!plan) return fail(plan.error());
  discount_held(*plan, job.target.path);
  if (Result<> fits = require_fit(*plan, job.room); !fits && !job.force) return fail(fits.error());
  const std::uint64_t dropped = trim_to_fit(*plan, job.room);
  return copy_in(*plan, job.source, job.target.path, progress).map([&](const Imported& imported) {
    return import_summary(imported, dropped);
  });
}

Result<> run_import(const Arguments& arguments) {
  Result<RunningCache> cache = RunningCache::holding(arguments.operands.at(1));
  if (!cache) return fail(cache.error());
  Result<ImportJob> job = prepare_import(arguments, *cache);
  if (!job) return fail(job.error());
  Progress progress;
  const Result<std::string> summary =
      run_apart([&](const control::Channel& parent) { return import_apart(*job, parent); },
                cache->client().while_alive(progress.follower()));
  progress.erase();
  if (summary) return print(*summary);
  if (summary.error().code == EPIPE) return fail(EINTR, "the import was killed; run it again");
  return fail(cache->explained(summary.error()));
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .operands = {"SOURCE", "DIR"},
          .summary = "Copy an existing cache folder in",
          .details =
              "Keeps links, modes, times and the order of use, and never changes SOURCE. An\n"
              "entry that DIR has already is left as it is, so an import can be resumed.\n",
          .flags = {{"force", "", "if it does not all fit, import the most recent that do"}},
          .examples = "  lrufs import ~/.cache/ccache ~/cache/ccache\n",
          .run = run_import};
}

}  // namespace lrufs::cli
