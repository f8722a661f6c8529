#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "fs/util/mounts.h"
#include "store/util/error.h"

namespace lrufs::cli {

// `unmount --export`: copies the cache into a folder beside the mount point, calls `unmount`, and
// puts the copy in the mount point's place. Until the unmount has worked, a failure leaves all as
// it was. It fails too if the store then has a change that the copy lacks. Gives what to tell the
// user. Call it before any thread starts.
Result<std::string> export_cache(const Mount& mount, const std::function<Result<>()>& unmount);

}  // namespace lrufs::cli
