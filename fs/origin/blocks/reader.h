#pragma once

#include "fs/origin/blocks/siblings.h"
#include "fs/origin/blocks/streams.h"

namespace lrufs::origin {

// Gives the bytes of one version of a file, from the pool, the shelf, or else the origin.
//
// The kernel hides reads of the pages that it has. So a file of one block is used by its open. In a
// larger one, a block is used when a stream of reads comes to it, and the kernel is to drop the
// file's pages when it is opened anew.
class Reader {
 public:
  Reader(const Walk::Deps& deps, Skeleton& skeleton, Shelf& shelf)
      : catalog_(deps.catalog),
        skeleton_(skeleton),
        shelf_(shelf),
        pool_(deps.pool),
        streams_(shelf, deps.pool),
        siblings_(deps, shelf) {}

  // ESTALE if it is not all cached and has changed. The catalog then has the news.
  void open(const SharedFile& file, Reply<> reply);
  // The kernel has dropped its pages, so reading it again is another use.
  void begin_anew(const File& file) { streams_.forget(file); }
  // The bytes last until the reply returns. Fewer come only at the file's end.
  void read(const SharedFile& file, std::uint64_t offset, std::size_t length,
            Reply<std::string_view> reply);

 private:
  void read_within(const Block& block, std::uint64_t offset, std::size_t length,
                   Reply<std::string_view> reply);
  void read_through_pool(const Block& block, std::uint64_t offset, std::size_t length,
                         Reply<std::string_view> reply);

  Catalog& catalog_;
  Skeleton& skeleton_;
  Shelf& shelf_;
  Pool& pool_;
  Streams streams_;
  Siblings siblings_;
};

}  // namespace lrufs::origin
