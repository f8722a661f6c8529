#include <atomic>

#include "store/format/format.h"
#include "tests/support/files.h"
#include "tests/unit/cache/cache_fixture.h"
#include "tests/unit/store/hooked_files.h"

namespace lrufs::cache {
namespace {

// The kernel keeps the pages that are written through it, so the store need not keep them too.
class PageCache : public CacheTest {
 protected:
  static constexpr std::size_t kTotal = 64 * test::kMiB;

  // Writes files of this size in pieces, and gives the bytes of the tables that were dropped.
  std::uint64_t dropped_after_writing(std::size_t size, std::size_t piece) {
    const auto count = [this](store::Access access, const std::string& path) {
      std::error_code gone;  // the cleaner may have joined it to another
      const std::uint64_t table = std::filesystem::file_size(path, gone);
      if (access == store::Access::kDropPages && !gone) dropped_ += table;
      return 0;
    };
    config.store.wrap_files = store::hooked({}, count).wrap_files;
    open({.max_size = 2 * kTotal});
    for (std::size_t number = 0; number < kTotal / size; ++number) {
      const Opened file = open_file(std::to_string(number), O_WRONLY | O_CREAT).value();
      for (std::size_t done = 0; done < size; done += piece) EXPECT_TRUE(append(file, piece));
      EXPECT_TRUE(close(file));
    }
    EXPECT_TRUE(std::exchange(cache, nullptr)->close(Ending::kUnmounted));
    return dropped_;
  }

 private:
  std::atomic<std::uint64_t> dropped_ = 0;
};

TEST_F(PageCache, DropsTheTablesOfALargeNewFile) {
  EXPECT_GT(dropped_after_writing(kTotal, test::kMiB), kTotal / 4 * 3);
}

TEST_F(PageCache, DropsThemIfItsPiecesAreLessThanBlocks) {
  EXPECT_GT(dropped_after_writing(kTotal, store::kBlockSize / 2), kTotal / 4 * 3);
}

TEST_F(PageCache, KeepsTheTablesOfSmallerFiles) {
  EXPECT_EQ(dropped_after_writing(4 * test::kMiB, test::kMiB), 0U);
}

TEST_F(PageCache, KeepsTheTablesOfAFileWhosePagesCameInParts) {
  EXPECT_EQ(dropped_after_writing(kTotal, 10'240), 0U);
}

TEST_F(PageCache, KeepsThemHoweverWellThatFileCompresses) {
  config.store.compress = true;
  EXPECT_EQ(dropped_after_writing(kTotal, 10'240), 0U);
}

}  // namespace
}  // namespace lrufs::cache
