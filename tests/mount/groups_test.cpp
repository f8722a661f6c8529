// Directories that are one entry.

#include <unistd.h>
#include <cstdio>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

// A full cache of six bytes with the groups pkgs/a and pkgs/b, of three files each.
class Groups : public testing::Test {
 protected:
  Groups() {
    // Another process fills them, so that this one may make them again once they have left.
    const Outcome filled = cache_.shell(
        "for p in pkgs/a pkgs/b; do mkdir -p $p/sub; for f in one sub/two sub/three; do "
        "printf x >$p/$f; done; done");
    EXPECT_TRUE(filled.ok()) << filled;
  }

  void expect_whole(const Path& group) const {
    EXPECT_EQ(files(cache_ / group), (Names{"one", "sub/three", "sub/two"})) << group;
  }

  void expect_gone(const Path& group) const {
    for (const char* name : {"sub/two", "sub", "one"})
      EXPECT_FALSE(cache_.has(group / name)) << name;
    EXPECT_FALSE(cache_.has(group));
  }

  Mount cache_{{"--max-size", "6", "--group", "pkgs/*"}};
};

TEST_F(Groups, LeaveWholeWithTheirDirectory) {
  EXPECT_EQ(cache_.order(), (Order{"pkgs/a", "pkgs/b"}));
  put_each(cache_, {"new"});
  expect_gone("pkgs/a");
  expect_whole("pkgs/b");
  EXPECT_EQ(cache_.stat("size"), 4U);
  EXPECT_EQ(cache_.stat("evictions"), 1U);
}

TEST_F(Groups, UseOfOneFileProtectsAllAcrossARemount) {
  cache_.get("pkgs/a/sub/two");
  cache_.remount();
  put_each(cache_, {"new"});
  expect_whole("pkgs/a");
  expect_gone("pkgs/b");
}

TEST_F(Groups, TakeTheirLinksAndSpecialFilesAlong) {
  ASSERT_TRUE(cache_.shell("mkfifo pkgs/a/pipe && ln -s one pkgs/a/link && cat pkgs/b/one").ok());
  EXPECT_EQ(cache_.stat("entries"), 2U);
  put_each(cache_, {"new"});
  EXPECT_EQ(list(cache_ / "pkgs"), Names{"b"});
}

TEST_F(Groups, OpenFileHoldsItsGroup) {
  const Descriptor file = open_file(cache_ / "pkgs/a/one", O_RDONLY);
  put_fillers(cache_, 8);
  expect_whole("pkgs/a");
  EXPECT_EQ(cache_.try_put("large", "1234"), ENOSPC);
}

TEST_F(Groups, OpenDirectoryHoldsItsGroup) {
  Descriptor folder = open_file(cache_ / "pkgs/a/sub", O_RDONLY | O_DIRECTORY);
  put_fillers(cache_, 8);
  expect_whole("pkgs/a");
  folder.reset();
  put_fillers(cache_, 8);
  expect_gone("pkgs/a");
}

TEST_F(Groups, NothingCanBeMadeInOneThatLeft) {
  const Descriptor folder = open_file(cache_ / "pkgs/a/sub", O_PATH);
  put_each(cache_, {"new"});
  EXPECT_EQ(error_of(::openat(folder.get(), "two", O_RDONLY)), ENOENT);
  EXPECT_NE(error_of(::openat(folder.get(), "late", O_WRONLY | O_CREAT, 0644)), 0);
  EXPECT_NE(error_of(::mkdirat(folder.get(), "late", 0755)), 0);
  expect_gone("pkgs/a");
}

TEST_F(Groups, FileThatMatchesIsAnEntryOfItsOwn) {
  cache_.put("pkgs/file", "");
  EXPECT_EQ(cache_.order(), (Order{"pkgs/a", "pkgs/b", "pkgs/file"}));
}

TEST_F(Groups, RemovingOneFileLeavesTheRest) {
  ASSERT_EQ(erase(cache_ / "pkgs/a/one"), 0);
  EXPECT_EQ(files(cache_ / "pkgs/a"), (Names{"sub/three", "sub/two"}));
  EXPECT_EQ(cache_.stat("size"), 5U);
  std::filesystem::remove_all(cache_ / "pkgs/a");
  EXPECT_EQ(cache_.order(), Order{"pkgs/b"});
}

TEST_F(Groups, DirectoryRenamedIntoPlaceBecomesOneAtItsLatestUse) {
  put_each(cache_, {"tmp/early", "between", "tmp/late", "last"}, 0);
  ASSERT_EQ(move(cache_ / "tmp", cache_ / "pkgs/c"), 0);
  const Order expected{"pkgs/a", "pkgs/b", "between", "pkgs/c", "last"};
  EXPECT_EQ(cache_.order(), expected);
  cache_.remount();
  EXPECT_EQ(cache_.order(), expected);
}

TEST_F(Groups, DirectoryRenamedAwayFallsApartInItsPlace) {
  ASSERT_EQ(move(cache_ / "pkgs/a", cache_ / "loose"), 0);
  EXPECT_EQ(cache_.stat("entries"), 4U);
  put_each(cache_, {"new"});
  EXPECT_EQ(files(cache_ / "loose").size(), 2U);
  expect_whole("pkgs/b");
}

TEST_F(Groups, RenamingADirectoryAboveRegroups) {
  ASSERT_EQ(move(cache_ / "pkgs", cache_ / "other"), 0);
  EXPECT_EQ(cache_.stat("entries"), 6U);
  ASSERT_EQ(move(cache_ / "other", cache_ / "pkgs"), 0);
  EXPECT_EQ(cache_.order(), (Order{"pkgs/a", "pkgs/b"}));
}

TEST_F(Groups, FileRenamedBetweenThemChangesSides) {
  ASSERT_EQ(move(cache_ / "pkgs/a/one", cache_ / "pkgs/b/moved"), 0);
  put_each(cache_, {"new"});
  expect_gone("pkgs/a");
  EXPECT_EQ(cache_.get("pkgs/b/moved"), "x");
  EXPECT_EQ(cache_.stat("size"), 5U);
}

TEST_F(Groups, ExchangeRegroupsBothSides) {
  put_each(cache_, {"tmp/x", "tmp/y"}, 0);
  ASSERT_EQ(move(cache_ / "tmp", cache_ / "pkgs/a", RENAME_EXCHANGE), 0);
  const Order order = cache_.order();
  EXPECT_EQ(Names(order.begin(), order.end()),
            (Names{"tmp/one", "tmp/sub/two", "tmp/sub/three", "pkgs/b", "pkgs/a"}));
}

TEST_F(Groups, RenameThatWouldOutgrowTheEntryLimitChangesNothing) {
  ASSERT_TRUE(cache_.command("resize", {"--max-size", "20", "--max-entry-size", "3"}).ok());
  put_each(cache_, {"tmp/x", "tmp/y"}, 2);
  const Order before = cache_.order();
  EXPECT_EQ(move(cache_ / "tmp/x", cache_ / "pkgs/a/x"), EFBIG);
  EXPECT_EQ(move(cache_ / "tmp", cache_ / "pkgs/c"), EFBIG);
  EXPECT_EQ(cache_.order(), before);
  expect_whole("pkgs/a");
}

TEST_F(Groups, FileLinkedIntoTwoBelongsToTheFirstAndThenToTheSecond) {
  ASSERT_EQ(hard_link(cache_ / "pkgs/a/one", cache_ / "pkgs/b/shared"), 0);
  cache_.remount();
  EXPECT_EQ(cache_.stat("size"), 6U);
  cache_.get("pkgs/b/one");
  put_each(cache_, {"new"});
  expect_gone("pkgs/a");
  EXPECT_EQ(cache_.get("pkgs/b/shared"), "x");
  EXPECT_EQ(cache_.stat("size"), 5U);
}

TEST_F(Groups, SecondGroupLeavesWithoutTheFileThatItBorrowed) {
  ASSERT_EQ(hard_link(cache_ / "pkgs/a/one", cache_ / "pkgs/b/shared"), 0);
  cache_.get("pkgs/a/one");
  put_each(cache_, {"new"});
  expect_gone("pkgs/b");
  expect_whole("pkgs/a");
  cache_.remount();
  EXPECT_EQ(status_of(cache_ / "pkgs/a/one").st_nlink, 1U);
}

TEST_F(Groups, OneThatOutgrowsTheEntryLimitGoesOnceNothingInItIsOpen) {
  Descriptor reader = open_file(cache_ / "pkgs/b/one", O_RDONLY);
  EXPECT_EQ(cache_.try_put("pkgs/b/large", "1234"), EFBIG);
  EXPECT_EQ(read_all(reader), "x");
  reader.reset();
  EXPECT_TRUE(eventually([&] { return !cache_.has("pkgs/b"); }));
  expect_whole("pkgs/a");
}

TEST_F(Groups, KilledWritersNewFileGoesAlone) {
  Process writer = hanging_writer(cache_ / "pkgs/b/new", O_WRONLY | O_CREAT, "x");
  writer.kill();
  writer.wait();
  expect_whole("pkgs/a");
  expect_whole("pkgs/b");
}

TEST_F(Groups, KilledWritersReplacedFileTakesItsGroupAlong) {
  Process writer = hanging_writer(cache_ / "pkgs/b/one", O_WRONLY | O_TRUNC, "x");
  writer.kill();
  writer.wait();
  EXPECT_EQ(list(cache_ / "pkgs"), Names{"a"});
}

TEST_F(Groups, ProcessThatWasFillingOneCannotCarryOnAfterItLeft) {
  put_each(cache_, {"pkgs/c/first"});
  put_fillers(cache_, 6);
  EXPECT_EQ(cache_.try_put("pkgs/c/second", "x"), ENOSPC);
  EXPECT_EQ(cache_.try_put("pkgs/a/one", "x"), 0);
  EXPECT_TRUE(cache_.shell("mkdir pkgs/c").ok());
}

TEST_F(Groups, OneThatWasRenamedIntoPlaceCanBeMadeAgainAtOnce) {
  put_each(cache_, {"tmp/first"});
  ASSERT_EQ(move(cache_ / "tmp", cache_ / "pkgs/c"), 0);
  put_fillers(cache_, 6);
  EXPECT_EQ(cache_.try_put("pkgs/c/first", "x"), 0);
}

TEST_F(Groups, EvictedOneStaysGoneAfterACrash) {
  Descriptor file = create(cache_ / "new");
  ASSERT_EQ(write_all(file, "x"), 0);
  ASSERT_EQ(error_of(::fsync(file.get())), 0);
  cache_.crash();
  file.reset();
  cache_.mount();
  expect_gone("pkgs/a");
  expect_whole("pkgs/b");
}

TEST_F(Groups, OneThatLosesAFileInACrashGoesWhole) {
  Descriptor unfinished = create(cache_ / "pkgs/b/new");
  ASSERT_EQ(error_of(::fsync(create(cache_ / "synced").get())), 0);
  cache_.crash();
  unfinished.reset();
  cache_.mount();
  expect_whole("pkgs/a");
  expect_gone("pkgs/b");
}

TEST(NestedGroups, OutermostMatchWins) {
  const Mount cache({"--group", "inner", "--group", "outer"});
  put_each(cache, {"outer/inner/a", "outer/b", "elsewhere/inner/c"});
  EXPECT_EQ(cache.order(), (Order{"outer", "elsewhere/inner"}));
}

}  // namespace
}  // namespace lrufs::test
