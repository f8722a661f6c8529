#pragma once

#include <cstdint>

#include "fs/cache/api/kernel_cache.h"
#include "fs/cache/tree/node.h"
#include "store/store.h"

namespace lrufs::cache {

// Gives the kernel a file's pages before it asks, which saves a reader its requests. Only bytes
// that the store has in memory are given.
class PageFiller {
 public:
  PageFiller(store::Store& store, KernelCache& kernel) : store_(store), kernel_(kernel) {}

  // Call before the kernel gets a handle to read with.
  void before_open(Node& node);
  // Call when the kernel has released a handle. The pages that it lacks of a new file cost least
  // now, while their bytes are at hand.
  void after_release(Node& node);

 private:
  // Gives the bytes from `offset` on, or false if that is unsafe or needs the disk.
  bool fill(const Node& node, std::uint64_t offset);

  store::Store& store_;
  KernelCache& kernel_;
};

}  // namespace lrufs::cache
