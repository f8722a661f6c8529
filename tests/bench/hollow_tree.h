#pragma once

#include "fs/fuse/libfuse.h"

namespace lrufs::bench {

// A filesystem of files and folders that has only names and attributes, and reads as zeros. It
// answers with the timeouts, flags and settings of lrufs, so that the kernel asks it the same.
fuse_lowlevel_ops hollow_tree_handlers();

}  // namespace lrufs::bench
