// Files that have one writer or many readers.

#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

class Atomic : public testing::Test {
 protected:
  // Returns once the process waits its turn.
  static Process start_waiting(const std::function<int()>& body) {
    Process process = Process::fork(body);
    wait_until_blocked_in_open(process);
    return process;
  }

  [[nodiscard]] Process start_reader() const {
    return start_waiting(
        [this] { return write_all(Descriptor(::dup(1)), cache_.get("x").value_or("a miss")); });
  }

  [[nodiscard]] int open_elsewhere(int flags) const {
    return Process::fork([&] { return try_open(cache_ / "x", flags); }).wait().status;
  }

  Mount cache_{{"--atomic", "x", "--wait", "50s", "--max-size", "100"}};
};

TEST_F(Atomic, ReadersWaitForTheWholeValue) {
  Descriptor file = create(cache_ / "x");
  ASSERT_EQ(write_all(file, "one "), 0);
  Process first = start_reader();
  Process second = start_reader();
  ASSERT_EQ(write_all(file, "two"), 0);
  file.reset();
  EXPECT_EQ(first.wait().out, "one two");
  EXPECT_EQ(second.wait().out, "one two");
}

TEST_F(Atomic, FsyncDoesNotFinishTheFile) {
  Descriptor file = create(cache_ / "x");
  ASSERT_EQ(write_all(file, "half"), 0);
  ASSERT_EQ(error_of(::fsync(file.get())), 0);
  cache_.crash();
  file.reset();
  cache_.mount();
  EXPECT_FALSE(cache_.has("x"));
}

TEST_F(Atomic, WriterWaitsForEarlierReaders) {
  cache_.put("x", "old value");
  Descriptor file = open_file(cache_ / "x", O_RDONLY);
  Process writer = start_waiting([this] { return cache_.try_put("x", "new"); });
  EXPECT_EQ(read_all(file), "old value");
  file.reset();
  EXPECT_TRUE(writer.wait().ok());
  EXPECT_EQ(cache_.get("x"), "new");
}

TEST_F(Atomic, WritersTakeTurns) {
  Descriptor file = create(cache_ / "x");
  Process writer = start_waiting([this] { return cache_.try_put("x", "second"); });
  ASSERT_EQ(write_all(file, "the first value"), 0);
  file.reset();
  EXPECT_TRUE(writer.wait().ok());
  EXPECT_EQ(cache_.get("x"), "second");
}

TEST_F(Atomic, ReadersShareTheFile) {
  cache_.put("x", "value");
  const Descriptor file = open_file(cache_ / "x", O_RDONLY);
  EXPECT_EQ(open_elsewhere(O_RDONLY), 0);
}

TEST_F(Atomic, ProcessDoesNotWaitForItself) {
  const Descriptor file = create(cache_ / "x");
  ASSERT_EQ(write_all(file, "half"), 0);
  std::thread([this] { EXPECT_EQ(cache_.get("x"), "half"); }).join();
}

TEST_F(Atomic, AfterTheWaitAReaderMissesAndAWriterIsBusy) {
  cache_.remount({"--wait", "1s"});
  Descriptor file = create(cache_ / "x");
  ASSERT_EQ(write_all(file, "half"), 0);
  Process reader = Process::fork([this] { return try_open(cache_ / "x", O_RDONLY); });
  EXPECT_EQ(open_elsewhere(O_WRONLY | O_TRUNC), EBUSY);
  EXPECT_EQ(reader.wait().status, ENOENT);
  file.reset();
  EXPECT_EQ(cache_.get("x"), "half");
}

TEST_F(Atomic, WaitCanBeInterruptedAndHoldsUpNoOtherFile) {
  const Descriptor file = create(cache_ / "x");
  Process reader = start_reader();
  put_fillers(cache_, 3);
  reader.kill(SIGTERM);
  EXPECT_TRUE(eventually([&] { return !reader.running(); }));
  EXPECT_EQ(reader.wait().status, 128 + SIGTERM);
}

TEST_F(Atomic, WaitOutlastsAStopAndCanStillBeInterrupted) {
  Descriptor file = create(cache_ / "x");
  ASSERT_EQ(write_all(file, "value"), 0);
  Process resumed = start_reader();
  Process ended = start_reader();
  for (const int signal : {SIGSTOP, SIGCONT}) {
    for (const Process* reader : {&resumed, &ended}) reader->kill(signal);
    put_fillers(cache_, 3);
  }
  ended.kill(SIGTERM);
  EXPECT_EQ(ended.wait().status, 128 + SIGTERM);
  file.reset();
  EXPECT_EQ(resumed.wait().out, "value");
}

TEST_F(Atomic, KilledWritersFileIsRemovedHoweverItWasOpened) {
  for (const int flags : {O_WRONLY, O_RDWR, O_WRONLY | O_APPEND}) {
    const Process writer = hanging_writer(cache_ / "x", flags | O_CREAT, "half");
    Process reader = start_reader();
    writer.kill();
    EXPECT_EQ(reader.wait().out, "a miss") << flags;
    EXPECT_EQ(cache_.files(), Names{});
  }
}

TEST_F(Atomic, ReaderOfARejectedValueMisses) {
  Descriptor file = create(cache_ / "x");
  ASSERT_EQ(write_all(file, "half"), 0);
  Process reader = start_reader();
  EXPECT_EQ(write_all(file, value_of("x", 100)), EFBIG);
  file.reset();
  EXPECT_EQ(reader.wait().out, "a miss");
}

}  // namespace
}  // namespace lrufs::test
