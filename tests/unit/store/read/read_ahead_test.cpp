#include "store/read/read_ahead.h"

#include <gtest/gtest.h>

#include <vector>

namespace lrufs::store {
namespace {

class StoreReadAhead : public testing::Test {
 protected:
  // Sizes each batch that the read starts, as if every chunk were a whole block.
  std::vector<ReadAhead::Batch> read(Sequence chunk) {
    std::vector<ReadAhead::Batch> batches;
    for (auto batch = ahead.on_read({chunk, chunk}); batch;) {
      batches.push_back(*batch);
      batch = ahead.on_sized(*batch, end_of(*batch));
    }
    return batches;
  }

  static Sequence end_of(const ReadAhead::Batch& batch) {
    return batch.first + batch.bytes / kBlockSize;
  }

  ReadAhead ahead;
};

TEST_F(StoreReadAhead, GrowsItsBatchesAndThenStaysThreeAhead) {
  std::vector<std::uint64_t> sizes;
  Sequence fetched = 0;
  for (Sequence chunk = 1000; chunk < 1200; ++chunk) {
    for (const auto& batch : read(chunk)) {
      EXPECT_EQ(batch.first, std::max(fetched, chunk + 1));
      fetched = end_of(batch);
      sizes.push_back(batch.bytes / kKiB);
    }
    if (chunk < 1040) continue;
    EXPECT_GT((fetched - chunk) * kBlockSize, 3 * kMiB);
    EXPECT_LE((fetched - chunk) * kBlockSize, 4 * kMiB);
  }
  sizes.resize(6);
  EXPECT_EQ(sizes, (std::vector<std::uint64_t>{64, 128, 256, 512, 1024, 1024}));
}

TEST_F(StoreReadAhead, FetchesNothingForAChunkThatIsReadAgain) {
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(read(1000).empty());
}

TEST_F(StoreReadAhead, GoesOnAtOnceIfItsReaderHasReachedTheBatchThatWasSized) {
  EXPECT_FALSE(ahead.on_read({1000, 1015}));
  const ReadAhead::Batch batch = ahead.on_read({1016, 1031}).value_or(ReadAhead::Batch{});
  EXPECT_FALSE(ahead.on_read({1032, 1047}));
  EXPECT_EQ(ahead.on_sized(batch, 1033).value_or(ReadAhead::Batch{}).first, 1048U);
}

TEST_F(StoreReadAhead, SharesItsMemoryAmongStreams) {
  std::uint64_t largest = 0;
  for (Sequence i = 0; i < 400; ++i) {
    for (const auto& batch : read(1000 * (1 + i % 4) + i / 4))
      largest = std::max(largest, batch.bytes);
  }
  EXPECT_EQ(largest, 256 * kKiB);
}

TEST_F(StoreReadAhead, FollowsSeveralStreamsAtOnce) {
  for (const Sequence start : {1000, 5000, 9000}) EXPECT_FALSE(ahead.on_read({start, start}));
  for (const Sequence next : {1001, 5001, 9001}) {
    EXPECT_EQ(ahead.on_read({next, next}).value_or(ReadAhead::Batch{}).first, next + 1);
  }
}

}  // namespace
}  // namespace lrufs::store
