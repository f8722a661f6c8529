#include "tests/support/results.h"
#include "tests/unit/cache/jobs_fixture.h"

// What the random test of crossings has found, each shrunk to its cause.
namespace lrufs::cache {
namespace {

using Crossed = CacheTest;
using CrossedJobs = JobsTest;

constexpr uid_t kPlainUser = 1000;
constexpr int kCreateFlags = O_WRONLY | O_CREAT;

TEST_F(Crossed, StemOnProbationLeavesNoTraceWithItsLastFile) {
  open({}, "stem *.a *.b");
  ASSERT_TRUE(put("d/first", 1) && put("second", 1) && put("d/x.a", 1) && put("other", 1));
  parts().entries.set_probation(*entry_of(node("d/x.a")), true);
  parts().entries.set_probation(node("other"), true);
  ASSERT_TRUE(remove("d/x.a") && hit("d/first"));
  EXPECT_EQ(parts().entries.probation().oldest_main_in(parts().entries.root()), &node("second"));
}

TEST_F(Crossed, GroupThatWasSetUpLeavesWithTheMarkedFolderAroundIt) {
  open({.max_entries = 2}, "", policy::DefaultRules::kOn);
  ASSERT_TRUE(put("env/pyvenv.cfg", 1) && make("env/models--a", {.mode = S_IFDIR | 0777}));
  caller.uid = kPlainUser;
  ASSERT_TRUE(make("env/models--a/d", {.mode = S_IFDIR | 0777}) && put("x", 1));
  finish_work();
  EXPECT_EQ(order(), Paths({"x"}));
}

TEST_F(Crossed, SeriesFollowsItsRejectedMarker) {
  open({.max_entry_size = 10}, "stem *.data *.lock\nseries *.lock");
  ASSERT_TRUE(put("r_0.data", 1));
  ASSERT_FALSE(put("r_0.lock", 20));
  finish_work();
  EXPECT_FALSE(has("r_0.data"));
}

TEST_F(Crossed, StemLeavesWithAllNamesThatOneFileHasInIt) {
  open({.max_entries = 1}, "stem *.a *.b");
  ASSERT_TRUE(put("r.a", 1) && link("r.a", "r.b") && put("x", 1));
  EXPECT_FALSE(has("r.a") || has("r.b"));
  EXPECT_EQ(order(), Paths({"x"}));
}

TEST_F(Crossed, FileIsRejectedIfItsVictimLivesOnInAnOpenGroup) {
  open({.max_size = 10}, "group g?/");
  ASSERT_TRUE(put("g1/lib", 6) && link("g1/lib", "g2/lib") && put("g2/data", 1));
  const auto reader = open_file("g2/data", O_RDONLY);
  const Result<> stored = put("new", 6);
  EXPECT_EQ(test::code_of(stored), ENOSPC);
  EXPECT_EQ(total().bytes, 7U);
  EXPECT_TRUE(has("g2/lib") && close(reader.value()));
}

TEST_F(Crossed, FinishedFileDoesNotGrowIfItsVictimLivesOnInAnOpenGroup) {
  open({.max_size = 10}, "group g?/");
  ASSERT_TRUE(put("g1/lib", 6) && link("g1/lib", "g2/lib") && put("g2/data", 1) && put("log", 1));
  const auto reader = open_file("g2/data", O_RDONLY);
  const Opened log = open_file("log", O_WRONLY).value();
  const Result<> grown = append(log, 5);
  EXPECT_EQ(test::code_of(grown), ENOSPC);
  EXPECT_EQ(node("log").bytes(), 1U);
  EXPECT_EQ(total().bytes, 8U);
  EXPECT_TRUE(close(log) && close(reader.value()));
}

TEST_F(Crossed, RejectedNewFileTakesAlongEachGroupThatItIsLinkedInto) {
  open({.max_entry_size = 10}, "group g?/");
  ASSERT_TRUE(put("g2/data", 1));
  const Opened file = open_file("g1/lib", kCreateFlags).value();
  ASSERT_TRUE(link("g1/lib", "g2/lib"));
  EXPECT_FALSE(append(file, 20));
  EXPECT_FALSE(close(file));
  finish_work();
  EXPECT_FALSE(has("g1") || has("g2"));
}

TEST_F(Crossed, PinStaysWithItsNameWhenAnotherNameReplacesAPinnedFile) {
  open({});
  ASSERT_TRUE(put("first", 1) && put("second", 1) && link("first", "copy"));
  for (const char* path : {"first", "second"}) {
    ASSERT_TRUE(command([&](Admin& admin) { return admin.pin(path, Pin::kOn); }));
  }
  ASSERT_TRUE(rename("copy", "second"));
  EXPECT_EQ(path_of(node("first")), "first");
}

TEST_F(Crossed, PinPassesFromAnyNameOfAPinnedFile) {
  open({});
  ASSERT_TRUE(put("a", 1) && link("a", "b") && put("new", 1));
  for (const char* path : {"a", "b"}) {
    ASSERT_TRUE(command([&](Admin& admin) { return admin.pin(path, Pin::kOn); }));
  }
  ASSERT_TRUE(rename("new", "a"));
  EXPECT_TRUE(is_kept(node("a")) && is_kept(node("b")));
}

TEST_F(Crossed, NestedEmptyFoldersLeaveHalfOfTheInodesToFiles) {
  open({.max_inodes = 30});
  for (int count = 0; count < 10; ++count) {
    ASSERT_TRUE(make(std::to_string(count) + "/a/b", {.mode = S_IFDIR | 0777}));
  }
  for (int count = 0; count < 20; ++count) ASSERT_TRUE(put("f" + std::to_string(count), 1));
  EXPECT_EQ(total().entries, 15U);
}

TEST_F(Crossed, NameIsTakenBackIfNothingCanBeFreedAfterAll) {
  open({.max_inodes = 3});
  ASSERT_TRUE(put("a", 1) && link("a", "d/a"));
  const auto reader = open_file("a", O_RDONLY);
  const Result<> made = make("e", {.mode = S_IFDIR | 0777});
  EXPECT_EQ(test::code_of(made), ENOSPC);
  EXPECT_FALSE(has("e"));
  EXPECT_EQ(total().inodes, 3U);
  EXPECT_TRUE(close(reader.value()));
}

TEST_F(Crossed, RemovedFileIsRejectedAtItsCloseOnlyIfAReaderKeepsItsBytes) {
  for (const bool has_reader : {false, true}) {
    open({.max_size = 10});
    ASSERT_TRUE(put("old", 6));
    const Opened writer = open_file("t", kCreateFlags).value();
    ASSERT_TRUE(append(writer, 6) && open_file("old", O_RDONLY));
    ASSERT_TRUE((!has_reader || open_file("t", O_RDONLY)) && remove("t"));
    EXPECT_EQ(close(writer).has_value(), !has_reader);
    Stats stats;
    parts().counters.report(stats);
    EXPECT_EQ(stats.counters.rejections, has_reader ? 1U : 0U);
  }
}

TEST_F(Crossed, RemovedFileNeedsRoomForItsInodeToBeCounted) {
  open({.max_inodes = 2}, "keep *.keep");
  ASSERT_TRUE(put("a.keep", 1));
  const Opened writer = open_file("t", kCreateFlags).value();
  ASSERT_TRUE(open_file("t", O_RDONLY) && remove("t") && put("b.keep", 1));
  EXPECT_FALSE(close(writer));
  EXPECT_EQ(parts().entries.budget().counted().inodes, 2U);
}

TEST_F(Crossed, SymlinkNeedsRoomForTheUncountedStemThatItJoins) {
  open({.max_entries = 1}, "keep *.keep\nstem *.a *.b");
  ASSERT_TRUE(open_file("r.a", kCreateFlags) && put("x.keep", 1));
  EXPECT_FALSE(symlink("r.b", "target"));
  EXPECT_EQ(parts().entries.budget().counted().entries, 1U);
}

TEST_F(Crossed, NewFileMakesNoRoomFromTheStemThatItJoins) {
  open({.max_inodes = 2}, "keep *.keep\nstem *.a *.b");
  ASSERT_TRUE(put("r.a", 1) && put("x.keep", 1));
  EXPECT_FALSE(open_file("r.b", kCreateFlags));
  EXPECT_EQ(total().inodes, 2U);
}

TEST_F(Crossed, EmptyFolderInAWholeOneThatIsAllKeptMakesNoRoom) {
  open({.max_inodes = 3}, "keep *.keep", policy::DefaultRules::kOn);
  ASSERT_TRUE(put("t/x.keep", 1) && make("t/empty", {.mode = S_IFDIR}) && rename("t", "v"));
  EXPECT_FALSE(make("more", {.mode = S_IFDIR}));
  EXPECT_EQ(total().inodes, 3U);
}

TEST_F(Crossed, FolderThatAnUnseenProcessIsFillingIsTheSameAfterARemount) {
  open({}, "", policy::DefaultRules::kOn);
  ASSERT_TRUE(put("d/a", 1));
  ASSERT_EQ(order(), Paths({"d/a"}));
  reopen();
  EXPECT_EQ(order(), Paths({"d/a"}));
}

TEST_F(CrossedJobs, FolderIsTheSameAfterARemountThoughOneOfItsFillersHasExited) {
  mount();
  writer_of({"d/a"});
  const pid_t second = writer_of({"d/b"});
  parts().writer.commit_all();
  processes->exit(second);
  ASSERT_EQ(order(), Paths({"d/a", "d/b"}));
  reopen();
  EXPECT_EQ(order(), Paths({"d/a", "d/b"}));
}

TEST_F(Crossed, StemThatWaitsToLeaveStaysThroughAReloadUntilItIsClosed) {
  open({.max_size = 100}, "stem *.a *.b");
  const Opened held = open_file("r.a", kCreateFlags).value();
  ASSERT_FALSE(put("r.b", 101));
  ASSERT_TRUE(put("r.b", 1));
  reload();
  EXPECT_TRUE(has("r.a") && has("r.b"));
  ASSERT_TRUE(close(held));
  finish_work();
  EXPECT_FALSE(has("r.a") || has("r.b"));
}

TEST_F(Crossed, BytecodeFolderThatWasSetUpSplitsNothingAtARemount) {
  open({}, "", policy::DefaultRules::kOn);
  ASSERT_TRUE(put("t/a", 1) && rename("t", "v") && make("v/__pycache__", {.mode = S_IFDIR | 0777}));
  caller.uid = kPlainUser;
  ASSERT_TRUE(put("v/__pycache__/a.pyc", 1));
  ASSERT_EQ(order(), Paths({"v"}));
  reopen();
  EXPECT_EQ(order(), Paths({"v"}));
}

}  // namespace
}  // namespace lrufs::cache
