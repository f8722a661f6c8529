// lrufs as a home for record files, which are read by range and never whole.

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

// Records of one odd size, so that they straddle pages, chunks and shards. Nothing is cached at the
// start of a test.
class RecordFiles : public testing::Test {
 protected:
  static constexpr std::size_t kRecordSize = 10'007;
  static constexpr std::size_t kFileSize = 2 * kMiB + 17;
  static constexpr std::size_t kFiles = 3;
  static constexpr std::size_t kRecords = kFiles * kFileSize / kRecordSize;

  RecordFiles() {
    for (std::size_t i = 0; i < kFiles; ++i) {
      cache_.put(std::to_string(i), all_.substr(i * kFileSize, kFileSize));
    }
    cache_.remount();
    for (std::size_t i = 0; i < kFiles; ++i) {
      shards_.push_back(open_file(cache_ / std::to_string(i), O_RDONLY));
    }
  }

  void expect_range(std::size_t offset, std::size_t size) const {
    std::string bytes;
    for (std::size_t i = offset / kFileSize; i < kFiles && bytes.size() < size; ++i) {
      bytes += read_at(shards_[i], offset + bytes.size() - i * kFileSize, size - bytes.size());
    }
    EXPECT_TRUE(bytes == all_.substr(offset, size)) << size << " bytes at " << offset;
  }

  void expect_records_in_random_order(unsigned seed) const {
    std::vector<std::size_t> records(kRecords);
    std::iota(records.begin(), records.end(), 0);
    std::ranges::shuffle(records, std::mt19937(seed));
    for (const std::size_t record : records) expect_range(record * kRecordSize, kRecordSize);
  }

  Mount cache_;
  const std::string all_ = value_of("records", kFiles* kFileSize);
  std::vector<Descriptor> shards_;
};

TEST_F(RecordFiles, RangesAroundEveryPowerOfTwoAreRight) {
  for (std::size_t edge = 2; edge < kFileSize; edge *= 2) {
    drop_cached_pages(shards_[0]);
    expect_range(edge - 1, 2);
    expect_range(edge, edge / 2);
  }
}

TEST_F(RecordFiles, ReadStopsAtTheEndOfTheFile) {
  EXPECT_EQ(read_at(shards_[0], kFileSize - 5, 100), all_.substr(kFileSize - 5, 5));
  EXPECT_EQ(read_at(shards_[0], kFileSize, 100), "");
  EXPECT_EQ(read_at(shards_[0], kGiB, 100), "");
}

TEST_F(RecordFiles, ReadInReverse) {
  for (std::size_t record = kRecords; record-- > 0;)
    expect_range(record * kRecordSize, kRecordSize);
}

TEST_F(RecordFiles, ReadInRandomOrder) {
  expect_records_in_random_order(1);
}

TEST_F(RecordFiles, RangeSpansShards) {
  expect_range(kFileSize - 10, kFileSize + 20);
}

TEST_F(RecordFiles, ReadFromManyThreads) {
  std::vector<std::jthread> readers;
  readers.reserve(8);
  for (unsigned seed = 0; seed < 8; ++seed) {
    readers.emplace_back([this, seed] { expect_records_in_random_order(seed); });
  }
}

TEST_F(RecordFiles, ReadPastThePageCache) {
  shards_[1] = open_file(cache_ / "1", O_RDONLY | O_DIRECT);
  expect_records_in_random_order(2);
}

}  // namespace
}  // namespace lrufs::test
