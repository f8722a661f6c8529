#pragma once

// The oldest libfuse that lrufs builds with is 3.10.
#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include <cstdint>

#include "fs/cache/tree/node.h"

namespace lrufs::fuse {

// The kernel's id for a node is its address, so that no request needs a look-up. The node lives
// until the kernel forgets it. Small numbers are left for the root and the .lrufs files.
inline fuse_ino_t id_of(const cache::Node& node) {
  return node.is_root() ? FUSE_ROOT_ID : reinterpret_cast<fuse_ino_t>(&node);
}

// The object whose address the kernel was given as a node id or a file handle.
template <typename T>
T& at_address(std::uint64_t address) {
  return *reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lrufs::fuse
