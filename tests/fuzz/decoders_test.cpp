#include <gtest/gtest.h>

#include <limits>

#include "store/format/format.h"
#include "tests/support/files.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace lrufs::store {
namespace {

InodeRecord extreme_record() {
  constexpr auto kLatest = std::numeric_limits<Timestamp>::max();
  constexpr auto kEarliest = std::numeric_limits<Timestamp>::min();
  return {.attributes = {kLatest, kEarliest, kLatest, -1, ~0U, ~0U, ~0U, ~0U},
          .names = {{InodeNumber{~std::uint64_t{0}}, std::string(255, '\xff')}, {kRootInode, "a"}},
          .target = "../target",
          .use = ~std::uint64_t{0},
          .unfinished = true,
          .pinned = true};
}

// A failure aborts.
TEST(Decoders, WithstandTheKeptInputsAndEachOfTheirBeginnings) {
  const test::Names names = test::files(LRUFS_FUZZ_INPUTS);
  ASSERT_FALSE(names.empty());
  for (const std::string& name : names) {
    const std::string bytes = test::get(test::Path(LRUFS_FUZZ_INPUTS) / name).value();
    for (std::size_t size = 0; size <= bytes.size(); ++size) {
      EXPECT_EQ(LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), size),
                0);
    }
  }
}

TEST(Decoders, TakeARecordOfExtremeValuesOnlyWhole) {
  std::string bytes;
  encode_record(extreme_record(), bytes);
  InodeRecord record;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode_record(bytes.substr(0, size), record)) << size;
  }
  EXPECT_FALSE(decode_record(bytes + "123456789x", record));  // only nine numbers may follow
  ASSERT_TRUE(decode_record(bytes, record));
  EXPECT_TRUE(record == extreme_record());
}

TEST(Decoders, RefuseACountOfNamesThatTheRecordCannotHold) {
  std::string bytes;
  encode_record({}, bytes);
  bytes.replace(bytes.size() - 1, 1, "\xff\xff\xff\xff\xff\xff\x7f");
  InodeRecord record;
  EXPECT_FALSE(decode_record(bytes, record));
}

TEST(Decoders, RefuseAChunkThatIsLargerThanABlock) {
  const std::string header("\0\2\0", 3);
  std::string scratch;
  EXPECT_TRUE(decode_chunk(header + std::string(kBlockSize, 'x'), scratch));
  EXPECT_FALSE(decode_chunk(header + std::string(kBlockSize + 1, 'x'), scratch));
}

}  // namespace
}  // namespace lrufs::store
