// Files that do not fit, and what a failed write leaves behind.

#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

// A full cache of 1 MiB.
class Rejection : public testing::Test {
 protected:
  Rejection() { put_each(cache_, {"a", "b", "c", "d"}, 256 * kKiB); }

  void expect_nothing_changed() const {
    EXPECT_FALSE(cache_.has("big"));
    EXPECT_EQ(cache_.files(), (Names{"a", "b", "c", "d"}));
    EXPECT_EQ(cache_.stat("size"), kMiB);
  }

  Mount cache_{{"--max-size", "1M"}};
  const std::string too_much_ = value_of("big", kMiB + 1);
};

TEST_F(Rejection, OneByteTooManyIsEfbig) {
  EXPECT_EQ(cache_.try_put("big", too_much_), EFBIG);
  expect_nothing_changed();
  cache_.remount();
  expect_nothing_changed();
  EXPECT_EQ(cache_.try_put("big", too_much_.substr(1)), 0);
}

TEST_F(Rejection, LogNamesThePathTheBytesAndTheLimit) {
  EXPECT_EQ(write_at(create(cache_ / "too large"), 3 * kMiB - 1, "x"), EFBIG);
  cache_.unmount();
  const std::string log = cache_.log();
  const std::size_t line = log.find("too large");
  ASSERT_NE(line, std::string::npos) << log;
  EXPECT_NE(log.find(std::to_string(3 * kMiB), line), std::string::npos) << log;
  EXPECT_NE(log.find(std::to_string(kMiB), line), std::string::npos) << log;
}

TEST_F(Rejection, ShellToolsFailAndEvictNothing) {
  put(cache_.scratch() / "source", too_much_);
  for (const char* script : {
           "cp ../source big",
           "cat ../source >big",
           "dd if=../source of=big bs=4k",
           "truncate -s 2M big",
           "fallocate -l 2M big",
           "set -e; for i in 1 2 3 4 5; do head -c 256K ../source; done >big",
       }) {
    SCOPED_TRACE(script);
    const Outcome outcome = cache_.shell(script);
    EXPECT_FALSE(outcome.ok());
    EXPECT_NE(outcome.err.find("File too large"), std::string::npos) << outcome;
    EXPECT_TRUE(eventually([&] { return !cache_.has("big"); }));
    expect_nothing_changed();
  }
}

TEST_F(Rejection, LaterWritesAndCloseFailAlike) {
  Descriptor file = create(cache_ / "big");
  ASSERT_EQ(write_all(file, "start"), 0);
  EXPECT_EQ(write_at(file, kMiB, "x"), EFBIG);
  EXPECT_EQ(write_at(file, 0, "x"), EFBIG);
  EXPECT_EQ(close_file(file), EFBIG);
  expect_nothing_changed();
  EXPECT_EQ(cache_.stat("rejections"), 1U);
}

TEST_F(Rejection, EnospcSticksEvenWhenRoomComesBack) {
  Descriptor held = open_file(cache_ / "a", O_RDONLY);
  Descriptor file = create(cache_ / "big");
  EXPECT_EQ(write_at(file, kMiB - 1, "x"), ENOSPC);
  held.reset();
  EXPECT_EQ(write_all(file, "x"), ENOSPC);
  EXPECT_EQ(close_file(file), ENOSPC);
  expect_nothing_changed();
}

TEST_F(Rejection, FailedTruncateDoomsAnUnfinishedFile) {
  Descriptor file = create(cache_ / "big");
  EXPECT_EQ(error_of(::ftruncate(file.get(), kMiB + 1)), EFBIG);
  EXPECT_EQ(write_all(file, "x"), EFBIG);
  EXPECT_EQ(close_file(file), EFBIG);
  expect_nothing_changed();
}

TEST_F(Rejection, RejectedFileGoesUnderWhateverNamesItHasByThen) {
  Descriptor file = create(cache_ / "temporary");
  ASSERT_EQ(move(cache_ / "temporary", cache_ / "big"), 0);
  ASSERT_EQ(hard_link(cache_ / "big", cache_ / "alias"), 0);
  EXPECT_EQ(write_all(file, too_much_), EFBIG);
  EXPECT_EQ(close_file(file), EFBIG);
  EXPECT_FALSE(cache_.has("alias"));
  expect_nothing_changed();
}

TEST_F(Rejection, RejectedFileDoesNotTakeItsSuccessorAlong) {
  Descriptor file = create(cache_ / "big");
  EXPECT_EQ(write_all(file, too_much_), EFBIG);
  ASSERT_EQ(move(cache_ / "a", cache_ / "big"), 0);
  EXPECT_EQ(close_file(file), EFBIG);
  EXPECT_TRUE(holds(cache_, "big", value_of("a", 256 * kKiB)));
}

TEST_F(Rejection, FinishedFileKeepsWhatItHad) {
  Descriptor file = open_file(cache_ / "a", O_WRONLY);
  EXPECT_EQ(write_at(file, kMiB, "x"), EFBIG);
  EXPECT_EQ(error_of(::ftruncate(file.get(), kMiB + 1)), EFBIG);
  EXPECT_EQ(error_of(::fallocate(file.get(), 0, 0, kMiB + 1)), EFBIG);
  EXPECT_EQ(close_file(file), 0);
  EXPECT_EQ(truncate_to(cache_ / "a", kMiB + 1), EFBIG);
  expect_nothing_changed();
  EXPECT_TRUE(holds(cache_, "a", value_of("a", 256 * kKiB)));
}

TEST_F(Rejection, FsyncFinishesAFile) {
  Descriptor file = create(cache_ / "log");
  ASSERT_EQ(write_all(file, "synced"), 0);
  ASSERT_EQ(error_of(::fsync(file.get())), 0);
  EXPECT_EQ(write_at(file, kMiB, "x"), EFBIG);
  EXPECT_EQ(write_all(file, " and more"), 0);
  EXPECT_EQ(close_file(file), 0);
  EXPECT_EQ(cache_.get("log"), "synced and more");
}

TEST_F(Rejection, TruncatingOpenDropsTheOldValueAndMakesTheFileUnfinished) {
  EXPECT_EQ(cache_.try_put("c", too_much_), EFBIG);
  EXPECT_FALSE(cache_.has("c"));
  EXPECT_EQ(cache_.files(), (Names{"a", "b", "d"}));
}

TEST_F(Rejection, FileIsUnfinishedUntilItsLastWriterCloses) {
  Descriptor first = create(cache_ / "big");
  Descriptor second = open_file(cache_ / "big", O_WRONLY);
  ASSERT_EQ(close_file(first), 0);
  EXPECT_EQ(write_all(second, too_much_), EFBIG);
  EXPECT_EQ(close_file(second), EFBIG);
  expect_nothing_changed();
}

TEST_F(Rejection, EntryLimitMayBeBelowTheSizeLimit) {
  cache_.remount({"--max-entry-size", "256K"});
  EXPECT_EQ(cache_.try_put("big", too_much_.substr(0, 256 * kKiB + 1)), EFBIG);
  expect_nothing_changed();
}

TEST(RejectionByCount, RejectedFileTakesNoPlace) {
  const Mount cache({"--max-entries", "2", "--max-entry-size", "1"});
  put_each(cache, {"a", "b"});
  EXPECT_EQ(cache.try_put("big", "12"), EFBIG);
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
}

}  // namespace
}  // namespace lrufs::test
