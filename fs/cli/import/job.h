#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "fs/cli/import/directory.h"
#include "fs/cli/import/plan.h"
#include "fs/daemon/process.h"
#include "store/util/error.h"

namespace lrufs::cli {

struct ImportRequest {
  enum class Kind {
    kCopy,      // what the cache has stays as it is
    kTakeOver,  // the newer file wins, and the target gets the source's own owner and mode
    kJoin,      // the newer file wins, and what a program is still writing is left out
    kMove,      // the same, and what is stored is removed from the source
  };

  std::filesystem::path source;
  std::filesystem::path target;
  bool force = false;  // import the most recent, if not all fits
  Kind kind = Kind::kCopy;
  const Directory* covered = nullptr;  // the source, if the cache will be mounted over it
  // The cache's store, if the source was exported from it. The cache is then emptied first.
  std::optional<std::filesystem::path> outdated_store{};
};

// One import or export. A child process does the work, since file calls on a mount cannot time out.
// A signal only asks that child to stop, so that it leaves no part of an entry.
class ImportJob {
 public:
  // Forks the child, which waits for `run`. The target need not be mounted yet.
  static Result<ImportJob> prepare(const ImportRequest& request);
  // The same for other work on the cache at `cache`. Messages call it `name`.
  using Work = std::function<Result<std::string>(const ImportProgress&)>;
  static Result<ImportJob> prepare(const char* name, const std::filesystem::path& cache,
                                   const Work& work, const Descriptor& shared = {});

  [[nodiscard]] pid_t pid() const { return task_.pid(); }
  // Shows progress, and gives the line that sums up what was imported.
  Result<std::string> run();

 private:
  ImportJob(const char* name, daemon::ChildTask task, std::filesystem::path target)
      : name_(name), task_(std::move(task)), target_(std::move(target)) {}

  const char* name_;
  daemon::ChildTask task_;
  std::filesystem::path target_;
};

}  // namespace lrufs::cli
