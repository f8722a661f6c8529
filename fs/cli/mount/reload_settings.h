#pragma once

#include <string>
#include <vector>

#include "fs/cli/mount/settings.h"
#include "fs/daemon/handover/terms.h"

// How the flags of a mount, and those of a reload, reach the next daemon.
namespace lrufs::cli {

// The flags of `lrufs reload`, in a form that means the same in another process.
Result<handover::Changes> changes_of(const Arguments& typed, const std::filesystem::path& point);

// Refuses what cannot change while mounted. It also sets the remote's variables.
Result<daemon::MountSettings> settings_from(const handover::Terms& terms,
                                            const handover::Changes& changes);

}  // namespace lrufs::cli
