#pragma once

#include "fs/fuse/libfuse.h"

namespace lrufs::fuse {

// Processes a request. If it is INIT, the reply also lets lookups in one directory overlap, so that
// none queues behind one that waits for the shared tier.
void process_with_parallel_lookups(fuse_session* session, const fuse_buf& request);

}  // namespace lrufs::fuse
