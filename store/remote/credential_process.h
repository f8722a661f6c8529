#pragma once

#include <atomic>
#include <string>

#include "store/remote/keys.h"
#include "store/remote/patience.h"
#include "store/util/error.h"

namespace lrufs::remote {

// Runs a profile's `credential_process` through the shell, in the root directory, and reads the
// keys that it prints. At the time limit, or once `cancelled`, its process group is killed.
//
// Errors are EKEYREJECTED. They quote neither the command nor its output, which may hold secrets.
Result<Keys> run_credential_process(const std::string& command, Clock::duration limit,
                                    const std::atomic<bool>& cancelled);

}  // namespace lrufs::remote
