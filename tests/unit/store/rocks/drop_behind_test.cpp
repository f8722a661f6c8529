#include "store/rocks/drop_behind.h"

#include <gtest/gtest.h>
#include <rocksdb/file_system.h>

#include <utility>
#include <vector>

#include "store/rocks/lookup_scope.h"

namespace lrufs::store {
namespace {

class DropBehind : public testing::Test {
 protected:
  using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
  static constexpr std::uint64_t kData = 5 * kMiB;
  static constexpr std::uint64_t kIndex = 3000;

  struct Table final : rocksdb::FSRandomAccessFile {
    explicit Table(Ranges& ranges) : dropped(ranges) {}

    rocksdb::IOStatus Read(std::uint64_t, std::size_t, const rocksdb::IOOptions&, rocksdb::Slice*,
                           char*, rocksdb::IODebugContext*) const override {
      return rocksdb::IOStatus::OK();
    }

    rocksdb::IOStatus InvalidateCache(std::size_t offset, std::size_t length) override {
      dropped.emplace_back(offset, length);
      return rocksdb::IOStatus::OK();
    }

    Ranges& dropped;
  };

  void read(Family family, std::uint64_t from, std::uint64_t to) const {
    const LookupScope scope(family);
    for (constexpr std::uint64_t kStep = 10'007; from < to; from += kStep) {
      ASSERT_TRUE(
          table->Read(from, std::min(kStep, to - from), {}, nullptr, nullptr, nullptr).ok());
    }
  }

  Ranges dropped;
  std::unique_ptr<rocksdb::FSRandomAccessFile> table =
      with_drop_behind(std::make_unique<Table>(dropped), kData + kIndex);
};

TEST_F(DropBehind, DropsAllOfATableEachTimeThatItIsRead) {
  for (int round = 0; round < 2; ++round) {
    read(Family::kChunks, 0, kData);
    EXPECT_EQ(std::exchange(dropped, {}),
              (Ranges{{0, 2 * kMiB}, {2 * kMiB, 2 * kMiB}, {4 * kMiB, 0}}));
  }
}

TEST_F(DropBehind, KeepsAPartUntilAllOfItWasRead) {
  for (int round = 0; round < 3; ++round) read(Family::kChunks, kMiB, 3 * kMiB);
  EXPECT_EQ(dropped, Ranges{});
  read(Family::kChunks, 0, kMiB);
  EXPECT_EQ(dropped, (Ranges{{0, 2 * kMiB}}));
}

TEST_F(DropBehind, DropsAPartWithADeadChunkOnceTheReaderHasMovedOn) {
  read(Family::kChunks, 0, kMiB);
  read(Family::kChunks, kMiB + kBlockSize, 2 * kMiB + kBlockSize);
  EXPECT_EQ(dropped, Ranges{});
  read(Family::kChunks, 2 * kMiB + kBlockSize, 3 * kMiB);
  EXPECT_EQ(dropped, (Ranges{{0, 2 * kMiB}}));
}

TEST_F(DropBehind, KeepsAPartThatWasOnlyHalfRead) {
  read(Family::kChunks, kMiB, 4 * kMiB);
  EXPECT_EQ(dropped, (Ranges{{2 * kMiB, 2 * kMiB}}));
}

TEST_F(DropBehind, KeepsMetadata) {
  read(Family::kMetadata, 0, kData);
  EXPECT_EQ(dropped, Ranges{});
}

}  // namespace
}  // namespace lrufs::store
