#include "store/rocks/long_read.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <rocksdb/file_system.h>

#include <fstream>

#include "store/util/descriptor.h"
#include "tests/support/system_reads.h"
#include "tests/unit/store/driver.h"

namespace lrufs::store {
namespace {

using test::SystemReads;

class LongReads : public testing::Test {
 protected:
  static constexpr std::uint64_t kBlock = 10'007;
  static constexpr std::uint64_t kBlocks = 100;

  struct Table {
    std::string path;
    std::string bytes;
    std::unique_ptr<rocksdb::FSRandomAccessFile> file;
  };

  [[nodiscard]] Table make_table(std::uint64_t number) const {
    Table table{scratch / std::to_string(number),
                contents_of(InodeNumber{number}, kBlocks * kBlock)};
    std::ofstream(table.path) << table.bytes;
    EXPECT_TRUE(rocksdb::FileSystem::Default()
                    ->NewRandomAccessFile(table.path, {}, &table.file, nullptr)
                    .ok());
    table.file = LongRead::wrap(std::move(table.file), table.path);
    return table;
  }

  static void read(const Table& table, std::uint64_t first, std::uint64_t end) {
    std::string buffer(kBlock, '\0');
    for (std::uint64_t offset = first * kBlock; offset < end * kBlock; offset += kBlock) {
      rocksdb::Slice got;
      ASSERT_TRUE(table.file->Read(offset, kBlock, {}, &got, buffer.data(), nullptr).ok());
      ASSERT_TRUE(got.ToStringView() == table.bytes.substr(offset, kBlock)) << offset;
    }
  }

  test::Scratch scratch;
  Table one = make_table(1);
  Table two = make_table(2);
};

TEST_F(LongReads, TakeOneCallForEachTableAndFetchNoMoreThanWasAnnounced) {
  if (!Descriptor(::open(one.path.c_str(), O_RDONLY | O_DIRECT)))
    GTEST_SKIP() << "$TMPDIR refuses O_DIRECT";
  const SystemReads before = SystemReads::of_this_thread();
  {
    const LongRead long_read(70 * kBlock);
    read(one, 50, kBlocks);
    read(two, 0, 20);
  }
  const SystemReads made = SystemReads::of_this_thread() - before;
  EXPECT_EQ(made.calls, 2 + SystemReads::kCallsOfAsking);
  EXPECT_LT(made.bytes, 71 * kBlock);
}

TEST_F(LongReads, GiveTheRightBytesWhateverIsReadInstead) {
  const LongRead long_read(50 * kBlock);
  read(one, 10, 12);
  read(two, 12, 14);
  read(two, 3, 4);
  read(one, 0, kBlocks);
}

TEST_F(LongReads, LeaveATableThatCannotBeOpenedAgainToOrdinaryReads) {
  std::filesystem::remove(one.path);
  const LongRead long_read(kBlocks * kBlock);
  read(one, 0, kBlocks);
}

TEST_F(LongReads, MakeUpNothingPastTheEndOfATable) {
  std::filesystem::resize_file(one.path, kBlock + 5);
  const LongRead long_read(kBlocks * kBlock);
  read(one, 0, 1);
  std::string buffer(kBlock, '\0');
  rocksdb::Slice got;
  ASSERT_TRUE(one.file->Read(kBlock, kBlock, {}, &got, buffer.data(), nullptr).ok());
  EXPECT_EQ(got.size(), 5U);
}

}  // namespace
}  // namespace lrufs::store
