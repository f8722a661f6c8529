#include "fs/cli/import/job.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <chrono>
#include <csignal>

#include "fs/cli/import/copier.h"
#include "fs/cli/import/fit.h"
#include "fs/cli/import/kept_store.h"
#include "fs/cli/import/merge.h"
#include "fs/cli/import/plan.h"
#include "fs/cli/running_cache.h"
#include "fs/cli/terminal.h"
#include "fs/report/words.h"

namespace lrufs::cli {
namespace {

volatile std::sig_atomic_t import_interrupted = 0;

Result<Directory> open_source(const std::filesystem::path& path, const control::Location& target) {
  const Result<control::Location> source = RunningCache::locate_folder(path);
  if (!source) return fail(source.error());
  const bool in_same_cache = source->mount && source->mount->device == target.mount->device;
  if (in_same_cache || control::is_within(target.path, source->path)) {
    return fail(EINVAL, fmt::format("{} and the cache overlap; move the old folder aside first",
                                    source->path.string()));
  }
  return Directory::open_root(source->path, Directory::IfAbsent::kFail);
}

std::string import_summary(const Imported& imported, std::uint64_t dropped) {
  std::string text = "Imported " + report::amount_text(imported.entries, imported.bytes);
  const auto mention = [&](std::uint64_t count, std::string_view why) {
    if (count > 0) text += fmt::format("; {} {}", report::count_text(count), why);
  };
  mention(dropped, "did not fit");
  mention(imported.present, "already in the cache");
  mention(imported.vanished, "vanished meanwhile");
  mention(imported.without_xattrs,
          "lost extended attributes, which need --xattr and at most 4 KiB");
  return text + ".\n";
}

ImportProgress progress_to(const control::Channel& parent, const char* name) {
  return [&parent, name, due = std::chrono::steady_clock::now()](
             const std::function<std::string()>& line) mutable -> Result<> {
    if (import_interrupted != 0) {
      return fail(EINTR, fmt::format("the {} was interrupted; run it again", name));
    }
    const auto now = std::chrono::steady_clock::now();
    if (now < due) return {};
    due = now + std::chrono::milliseconds(100);
    return parent.send(control::Kind::kProgress, line());
  };
}

// In as many requests as it takes, since a message has a bounded size.
Result<> mark_collections(RunningCache& cache, const FolderSet& folders) {
  constexpr std::size_t kRequestBytes = 16U << 10U;
  for (auto next = folders.begin(); next != folders.end();) {
    control::Request request{control::Verb::kMarkCollections};
    for (std::size_t bytes = 0; next != folders.end() && bytes < kRequestBytes; ++next) {
      bytes += request.names.emplace_back(*next).size() + 1;
    }
    if (const auto sent = cache.gather(request); !sent) return fail(sent.error());
  }
  return {};
}

Result<Imported> carry_out(ImportRequest::Kind kind, ImportPlan& plan, const Directory& source,
                           const std::filesystem::path& path, const ImportProgress& progress) {
  using enum ImportRequest::Kind;
  if (kind == kCopy) return copy_in(plan, source, path, progress);
  const Result<Directory> target = Directory::open_root(path, Directory::IfAbsent::kFail);
  if (!target) return fail(target.error());
  // The mode comes first, as it may keep others out, and ACLs last, as files would inherit them.
  if (const auto root = source.status(""); root && kind == kTakeOver) {
    ::chmod(path.c_str(), (root->mode & ALLPERMS) | S_IRWXU);
  }
  const Merge merge(plan, source, *target);
  return copy_in(plan, source, path, progress, IfPresent::kReplace)
      .and_then([&](const Imported& imported) {
        Result<> done;
        if (kind == kTakeOver) done = copy_folder_attributes(source, *target, "");
        if (kind == kMove) merge.remove_from_source();
        return done.map([&] { return imported; });
      });
}

// The mark goes before any file moves in, or the next import would delete that file too.
Result<> drop_exported_files(const ImportRequest& request, const ImportProgress& progress) {
  if (!request.outdated_store) return {};
  const Result<Directory> root = Directory::open_root(request.target, Directory::IfAbsent::kFail);
  if (!root) return fail(root.error());
  const Result<FolderContents> contents = read_folder(root->open("", O_RDONLY | O_DIRECTORY));
  if (!contents) return fail_system(contents.error().code, "cannot read " + root->describe(""));
  for (const auto& [name, status] : *contents) {
    Result<> goes_on = progress([] { return std::string("Dropping what was exported"); });
    if (!goes_on) return goes_on;
    root->remove_tree(name);
  }
  forget_export(request.outdated_store);
  return {};
}

Result<std::string> import_in_child(const ImportRequest& request, const ImportProgress& progress) {
  Result<RunningCache> cache = RunningCache::holding(request.target);
  if (!cache) return fail(cache.error());
  if (Result<> done = drop_exported_files(request, progress); !done) return fail(done.error());
  const control::Location& target = cache->location();
  Result<control::ImportTerms> terms =
      cache->gather({control::Verb::kImport}).and_then(control::decode_import_terms);
  if (!terms) return fail(terms.error());
  auto rules = policy::Rules::compile(std::move(terms->rules));
  if (!rules) return fail(EPROTO, rules.error().message);
  std::optional<Directory> opened;
  if (request.covered == nullptr) {
    Result<Directory> folder = open_source(request.source, target);
    if (!folder) return fail(folder.error());
    opened = std::move(*folder);
  }
  const Directory* source = opened ? &*opened : request.covered;

  Result<ImportPlan> plan = plan_import(*source, target.in_cache(), *rules, progress);
  if (!plan) return fail(plan.error());
  if (request.covered != nullptr) leave_out_unfinished(*plan, *source);
  discount_kept(*plan, target.path);
  read_quotas(*plan, target.path, target.mount->point);
  if (Result<> fits = require_fit(*plan, terms->room); !fits && !request.force) {
    return fail(fits.error());
  }
  const std::uint64_t dropped = trim_to_fit(*plan, terms->room);
  if (dropped > 0 && !plan->bundles.empty()) plan->collections.insert("");
  return carry_out(request.kind, *plan, *source, target.path, progress)
      .and_then([&](const Imported& imported) {
        return mark_collections(*cache, plan->collections).map([&] {
          return import_summary(imported, dropped);
        });
      });
}

}  // namespace

Result<ImportJob> ImportJob::prepare(const ImportRequest& request) {
  const Descriptor none;
  return prepare(
      "import", request.target,
      [&](const ImportProgress& progress) { return import_in_child(request, progress); },
      request.covered != nullptr ? request.covered->descriptor() : none);
}

Result<ImportJob> ImportJob::prepare(const char* name, const std::filesystem::path& cache,
                                     const Work& work, const Descriptor& shared) {
  const auto in_child = [&](const control::Channel& parent) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      std::signal(signal, [](int) { import_interrupted = 1; });
    }
    return work(progress_to(parent, name));
  };
  Result<daemon::ChildTask> task = daemon::ChildTask::fork(in_child, shared);
  if (!task) return fail(task.error());
  return ImportJob(name, std::move(*task), cache);
}

Result<std::string> ImportJob::run() {
  Result<RunningCache> cache = RunningCache::holding(target_);
  if (!cache) return fail(cache.error());
  Progress progress;
  Result<std::string> summary = task_.run(cache->client().while_alive(progress.follower()));
  if (summary) return summary;
  if (summary.error().code == EPIPE && summary.error().message.empty()) {
    return fail(EINTR, fmt::format("the {} was killed; run it again", name_));
  }
  return fail(cache->explained(summary.error()));
}

}  // namespace lrufs::cli
