#include <gtest/gtest.h>

#include <optional>

#include "store/format/format.h"
#include "tests/unit/store/driver.h"

namespace lrufs::store {
namespace {

constexpr std::uint64_t kFarBlock = (std::uint64_t{1} << 40) + 5 * kBlockSize;
constexpr std::uint64_t kSparseSize = 2 * kFarBlock;

class StoreSeek : public testing::Test {
 protected:
  StoreSeek() {
    store->write(inode, 10, std::string(kBlockSize, 'x'));
    store->write(inode, kFarBlock + 7, "x");
  }

  std::uint64_t find(Seek what, std::uint64_t offset) {
    return store->seek(inode, offset, kSparseSize, what);
  }

  void reopen() {
    store.reset();
    store.emplace(scratch.path());
  }

  test::Scratch scratch;
  std::optional<Driver> store{scratch.path()};
  InodeNumber inode = store->add(0);
};

TEST_F(StoreSeek, FindsDataAndHolesBeforeAndAfterTheyAreStored) {
  for (const bool stored : {false, true}) {
    SCOPED_TRACE(stored);
    if (stored) reopen();
    EXPECT_EQ(find(Seek::kData, 3), 3U);
    EXPECT_EQ(find(Seek::kHole, 3), 2 * kBlockSize);
    EXPECT_EQ(find(Seek::kHole, 2 * kBlockSize + 1), 2 * kBlockSize + 1);
    EXPECT_EQ(find(Seek::kData, 2 * kBlockSize), kFarBlock);
    EXPECT_EQ(find(Seek::kHole, kFarBlock), kFarBlock + kBlockSize);
    EXPECT_EQ(find(Seek::kData, kFarBlock + kBlockSize), kSparseSize);
    EXPECT_EQ(find(Seek::kHole, kSparseSize + 1), kSparseSize);
  }
}

TEST_F(StoreSeek, SeesChangesOverWhatIsStored) {
  (*store)->put_attachment(inode, "is not data");
  reopen();
  (*store)->punch(inode, 0, kBlockSize);
  (*store)->truncate(inode, kFarBlock);
  store->write(inode, 2 * kBlockSize + 9, "x");
  for (const bool stored : {false, true}) {
    SCOPED_TRACE(stored);
    if (stored) reopen();
    EXPECT_EQ(find(Seek::kData, 0), kBlockSize);
    EXPECT_EQ(find(Seek::kHole, kBlockSize), 3 * kBlockSize);
    EXPECT_EQ(find(Seek::kData, 3 * kBlockSize), kSparseSize);
  }
}

}  // namespace
}  // namespace lrufs::store
