#pragma once

// The oldest libfuse that lrufs builds with is 3.10.
#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "store/records.h"

namespace lrufs::fuse {

// The kernel's id for a node is its inode number, which lasts from one daemon to the next.
static_assert(store::InodeNumber{FUSE_ROOT_ID} == store::kRootInode);

inline fuse_ino_t id_of(store::InodeNumber number) {
  return static_cast<fuse_ino_t>(number);
}

inline store::InodeNumber number_of(fuse_ino_t id) {
  return store::InodeNumber{id};
}

}  // namespace lrufs::fuse
