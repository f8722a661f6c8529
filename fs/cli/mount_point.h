#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "fs/control/mount_table.h"
#include "store/error.h"

// Examining and removing mounts, all within a time limit.
namespace lrufs::cli {

enum class Health {
  kAnswers,
  kDead,    // its daemon is gone
  kWedged,  // its daemon is there, and has not answered for control::kPatience
};

struct Diagnosis {
  Health health = Health::kAnswers;
  pid_t daemon = 0;  // 0 if it is not known
};

// Asks the mount itself, with a file call.
Health probe(const control::Mount& mount);
// Asks the daemon, or the mount if no daemon is within reach.
Diagnosis diagnose(const control::Mount& mount);

// "--store PATH" or "--memory", as the mount was made.
std::string store_flag(const control::Mount& mount);

// Fails with EBUSY, naming the processes that use the mount.
Result<> unmount(const control::Mount& mount);
// Removes a dead or wedged mount, busy or not, and says so on standard error. It kills a wedged
// daemon, which would hold on to the store.
Result<> recover(const control::Mount& mount, const Diagnosis& diagnosis);

// "vim (pid 12), bash (pid 7)": those with a file, a mapping or their folder beneath `folder`, as
// far as this user may see.
std::string processes_using(const std::filesystem::path& folder);

}  // namespace lrufs::cli
