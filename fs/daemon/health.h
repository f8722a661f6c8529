#pragma once

#include <sys/types.h>

#include "fs/util/mounts.h"

// Examining a mount whose daemon may be dead or hang, within a time limit.
namespace lrufs::daemon {

enum class Health {
  kAnswers,
  kDead,  // its daemon is gone
  kHung,  // its daemon is there, and has not answered for control::kPatience
};

struct Diagnosis {
  Health health = Health::kAnswers;
  pid_t daemon = 0;  // 0 if it is not known
};

// Asks the mount itself, with a file call.
Health probe(const Mount& mount);
// Asks the daemon, or the mount if the daemon gives no good answer.
Diagnosis diagnose(const Mount& mount);

}  // namespace lrufs::daemon
