// What one process's writes, closes and death may and may not do to a file that others have open.

#include <sys/mount.h>
#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

TEST(Overlap, AppendedBytesTakeTheirRoomAtOnceSoThatNoOpenCan) {
  const Mount cache({"--max-size", "10B", "--keep", "log"});
  cache.put("log", "12");
  cache.put("other", "123456");
  Descriptor log = open_file(cache / "log", O_WRONLY | O_APPEND);
  ASSERT_EQ(write_all(log, "345"), 0);
  EXPECT_EQ(try_open(cache / "other", O_RDONLY), ENOENT);
  EXPECT_EQ(close_file(log), 0);
  EXPECT_EQ(cache.get("log"), "12345");
  EXPECT_EQ(cache.files(), Names{"log"});
}

TEST(Overlap, RejectedFileThatStaysOpenTakesNoRoomFromTheNext) {
  const Mount cache({"--max-size", "4B"});
  put_each(cache, {"a", "b"}, 2);
  const Descriptor first = open_file(cache / "first", O_RDWR | O_CREAT);
  const Descriptor second = create(cache / "second");
  for (const Descriptor* file : {&first, &second}) {
    ASSERT_EQ(write_all(*file, "1234"), 0);
    ASSERT_EQ(write_all(*file, "5"), EFBIG);
  }
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
  drop_cached_pages(first);
  char byte = 0;
  EXPECT_EQ(error_of(::pread(first.get(), &byte, 1, 0)), EIO);
}

TEST(Overlap, OversizedShellLoopThatReportsProgressEvictsNothing) {
  const Mount cache({"--max-size", "4B"});
  put_each(cache, {"a", "b"}, 2);
  const Outcome loop =
      cache.shell("set -e; for i in 1 2 3 4 5; do head -c1 /dev/zero; echo $i >&2; done > big");
  EXPECT_FALSE(loop.ok());
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
}

TEST(Overlap, ShellRedirectionOfAnOversizedFileEvictsNothingUnderAnEntryLimit) {
  const Mount cache({"--max-size", "4B", "--max-entries", "1"});
  cache.put("a", "1");
  EXPECT_FALSE(cache.shell("head -c5 /dev/zero > big").ok());
  EXPECT_EQ(cache.files(), Names{"a"});
}

TEST(Overlap, KilledChildLosesTheFileThoughItClosedACopyAfterWriting) {
  const Mount cache;
  cache.shell("{ bash -c 'echo part; echo progress >&2; kill -9 $$'; true; } > value");
  EXPECT_EQ(cache.files(), Names());
}

TEST(Overlap, WholeRewriteOutlivesAnEarlierKilledWriter) {
  const Mount cache;
  Process writer = hanging_writer(cache / "value", O_WRONLY | O_CREAT, "half");
  Descriptor reader = open_file(cache / "value", O_RDONLY);
  writer.kill();
  writer.wait();
  cache.put("value", "whole");
  close_file(reader);
  EXPECT_EQ(cache.get("value"), "whole");
}

TEST(Overlap, KilledRewriterTakesTheGroupThoughAReaderHeldTheFileSinceItWasNew) {
  const Mount cache({"--group", "g"});
  cache.put("g/b", "1");
  Descriptor first = create(cache / "g/a");
  Descriptor reader = open_file(cache / "g/a", O_RDONLY);
  close_file(first);
  Process writer = hanging_writer(cache / "g/a", O_WRONLY | O_TRUNC, "half");
  writer.kill();
  writer.wait();
  close_file(reader);
  EXPECT_EQ(cache.files(), Names());
}

TEST(Overlap, KilledWriterLosesAnAtomicFileEvenIfItIsKept) {
  const Mount cache({"--atomic", "*", "--keep", "*"});
  Process writer = hanging_writer(cache / "value", O_WRONLY | O_CREAT, "half");
  writer.kill();
  writer.wait();
  EXPECT_EQ(cache.files(), Names());
}

TEST(Overlap, AtomicFileIsNotTruncatedUnderAnotherProcess) {
  const Mount cache({"--atomic", "*"});
  cache.put("value", "whole");
  const Descriptor reader = open_file(cache / "value", O_RDONLY);
  EXPECT_EQ(Process::fork([&] { return truncate_to(cache / "value", 1); }).wait().status, EBUSY);
  EXPECT_EQ(read_all(reader), "whole");
}

TEST(Overlap, WriterThatCallsExecKeepsItsFile) {
  const Mount cache({"--max-entries", "1"});
  cache.put("old", "1");
  Process writer = Process::fork([&] {
    const Descriptor empty = open_file(cache / "empty", O_WRONLY | O_CREAT | O_CLOEXEC);
    return ::execlp("true", "true", nullptr);
  });
  EXPECT_TRUE(writer.wait().ok());
  EXPECT_EQ(cache.files(), Names{"empty"});
}

TEST(Overlap, ForcedUnmountDoesNotFinishAFileThatIsStillOpen) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can force an unmount";
  Mount cache;
  Descriptor file = create(cache / "value");
  ASSERT_EQ(write_all(file, "half"), 0);
  Descriptor(::dup(file.get())).reset();
  const pid_t daemon = cache.pid();
  ASSERT_EQ(error_of(::umount2(cache.root().c_str(), MNT_FORCE)), EBUSY);
  ASSERT_TRUE(eventually([&] { return !is_alive(daemon); }));
  file.reset();
  cache.mount();
  EXPECT_EQ(cache.files(), Names());
}

}  // namespace
}  // namespace lrufs::test
