#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "fs/cache/api/node_ids.h"
#include "store/records.h"

namespace lrufs::cache {

// The kernel caches names, attributes and pages without a time limit. Invalidations tell it of
// changes that it did not make itself. They return at once, and reach it in order.
class KernelCache {
 public:
  virtual ~KernelCache() = default;

  virtual void invalidate_name(store::InodeNumber parent, std::string_view name) = 0;
  virtual void invalidate_attributes(store::InodeNumber inode) = 0;
  virtual void invalidate_contents(store::InodeNumber inode) = 0;

  // Calls `done`, on any thread, once the invalidations so far have taken effect. They need their
  // directories' locks, so only a request that holds no lock in the kernel may wait like this.
  virtual void after_invalidations(std::function<void()> done) = 0;

  [[nodiscard]] virtual bool can_fill_pages() const = 0;
  // Gives the kernel the rest of a file, from the start of a page, before it returns. That needs
  // the pages' locks, which a read holds until it is answered, so the kernel must have no handle of
  // it.
  virtual void fill_pages(store::InodeNumber inode, std::uint64_t offset,
                          std::string_view bytes) = 0;

  NodeIds& ids() { return ids_; }

 private:
  NodeIds ids_;
};

}  // namespace lrufs::cache
