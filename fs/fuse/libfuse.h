#pragma once

// The oldest libfuse that lrufs builds with is 3.10.
#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "store/records.h"

namespace lrufs::fuse {

static_assert(store::InodeNumber{FUSE_ROOT_ID} == store::kRootInode);

}  // namespace lrufs::fuse
