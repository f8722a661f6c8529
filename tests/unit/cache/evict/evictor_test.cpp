#include <unistd.h>

#include "tests/support/results.h"
#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {
namespace {

using Eviction = CacheTest;

TEST_F(Eviction, KernelHearsOnlyOfNamesThatItKnows) {
  open({.max_entries = 2});
  ASSERT_TRUE(put("d/known", 1) && put("d/unknown", 1));
  parts().tree.looked_up(node("d/known"));
  ASSERT_TRUE(put("x", 1) && put("y", 1));
  EXPECT_EQ(invalidated, Paths({"d/known"}));
}

TEST_F(Eviction, StaleOpenIsRetriedOnceAndThenAReaderMissesAndAWriterGoesThrough) {
  open({.max_entries = 1});
  ASSERT_TRUE(put("x", 3));
  Node& stale = node("x");
  parts().tree.looked_up(stale);
  ASSERT_TRUE(put("y", 1));

  Result<Opened> opened;
  const auto try_open = [&](int flags) {
    opened = open_node(stale.number, flags);
    return test::code_of(opened);
  };
  EXPECT_EQ(try_open(O_RDONLY), ESTALE);
  EXPECT_EQ(try_open(O_RDONLY), ENOENT);
  EXPECT_EQ(try_open(O_RDWR), ESTALE);
  ASSERT_EQ(try_open(O_RDWR), 0);
  EXPECT_EQ(stale.bytes(), 0U);
  EXPECT_TRUE(append(*opened, 1) && close(*opened));
  EXPECT_EQ(order(), Paths({"y"}));
  expect_sums_to_be_true();
}

TEST_F(Eviction, ReplacedFileOpensUntilTheKernelForgetsIt) {
  open({});
  ASSERT_TRUE(put("x", 3) && put("new", 1));
  const NodeRef old(&node("x"));
  parts().tree.looked_up(*old);
  ASSERT_TRUE(rename("new", "x"));
  EXPECT_TRUE(old->has_contents);
  EXPECT_EQ(total().bytes, 1U);
  parts().tree.forget(*old, 1);
  EXPECT_FALSE(old->has_contents);
}

TEST_F(Eviction, LargeGroupIsGoneAtOnceAndAcrossACrashBeforeItIsFreed) {
  open({.max_entries = 1}, "group g");
  for (int file = 0; file < 8000; ++file) ASSERT_TRUE(put("g/d/" + std::to_string(file), 0));
  const NodeRef newest(&node("g/d/7999"));
  parts().writer.commit();
  ASSERT_TRUE(put("x", 0));
  ASSERT_TRUE(newest->has_name()) << "the group was freed in one go";
  EXPECT_TRUE(is_evicted(*newest));
  expect_sums_to_be_true();
  crash_and_reopen();
  EXPECT_EQ(order(), Paths({"x"}));
  expect_sums_to_be_true();
}

TEST_F(Eviction, MarkedGroupThatIsStillOpenDoesNotOutliveACrash) {
  open({.max_entry_size = 4}, "group g");
  ASSERT_TRUE(put("g/a", 2) && open_file("g/a", O_RDONLY));
  EXPECT_EQ(put("g/b", 3).error().code, EFBIG);
  EXPECT_EQ(order(), Paths({"g"}));
  crash_and_reopen();
  EXPECT_EQ(order(), Paths());
}

TEST_F(Eviction, FileInTwoGroupsStaysWithTheSecondWhenTheFirstLeaves) {
  open({.max_entries = 2}, "group g/*");
  ASSERT_TRUE(put("g/a/x", 5) && link("g/a/x", "g/b/x") && put("g/b/y", 1) && put("z", 1));
  EXPECT_EQ(order(), Paths({"g/b", "z"}));
  EXPECT_EQ(share_of(node("g/b")).total.bytes, 6U);
}

TEST_F(Eviction, TetheredSymlinkTakesItsGroupAlongWithItsTarget) {
  open({.max_entries = 3}, "group archive/*\ngroup wheels/*\ntether wheels/**");
  ASSERT_TRUE(put("archive/1/code", 1));
  ASSERT_TRUE(symlink("wheels/a/link", "/cache/archive/1") && put("other", 1));
  parts().order.use(node("wheels/a"));
  reopen();
  ASSERT_EQ(order(), Paths({"archive/1", "other", "wheels/a"}));
  ASSERT_TRUE(put("x", 1));
  EXPECT_EQ(order(), Paths({"other", "x"}));
}

TEST_F(Eviction, OpeningAFileBesideATetherUsesItsTarget) {
  open({}, "group archive/*\ngroup wheels/*\ntether wheels/**");
  ASSERT_TRUE(put("archive/1/code", 1) && put("wheels/a/note", 1));
  ASSERT_TRUE(symlink("wheels/a/link", "../../archive/1") && put("other", 1));
  reopen();
  ASSERT_TRUE(hit("wheels/a/note"));
  EXPECT_EQ(order(), Paths({"other", "wheels/a", "archive/1"}));
}

TEST_F(Eviction, PointerStandsAheadOfWhatWasWrittenBeforeIt) {
  open({}, "pointer index/* content/*");
  ASSERT_TRUE(put("content/1", 1) && put("index/1", 1));
  EXPECT_EQ(order(), Paths({"index/1", "content/1"}));
}

TEST_F(Eviction, PointerStandsAheadOfAnOldValueThatWasOnlyLookedAt) {
  open({}, "pointer index/* content/*");
  ASSERT_TRUE(put("content/1", 1) && put("content/2", 1));
  reopen();
  parts().dependencies.seen(node("content/1"));
  EXPECT_EQ(order(), Paths({"content/1", "content/2"}));
  ASSERT_TRUE(put("index/1", 1));
  EXPECT_EQ(order(), Paths({"content/2", "index/1", "content/1"}));
}

TEST_F(Eviction, ValueThatWasJustLookedAtStaysForItsPointer) {
  open({.max_size = 3}, "pointer index/* content/*");
  ASSERT_TRUE(put("content/1", 1) && put("a", 1) && put("b", 1));
  reopen();
  parts().dependencies.seen(node("content/1"));
  ASSERT_TRUE(put("c", 1) && put("index/1", 1));
  EXPECT_EQ(order(), Paths({"c", "index/1", "content/1"}));
}

TEST_F(Eviction, ValueThatWasJustLookedAtLeavesIfNothingElseCan) {
  open({.max_size = 1}, "pointer index/* content/*");
  ASSERT_TRUE(put("content/1", 1));
  parts().dependencies.seen(node("content/1"));
  ASSERT_TRUE(put("a", 1));
  EXPECT_EQ(order(), Paths({"a"}));
}

TEST_F(Eviction, ValueThatWasJustLookedAtLeavesFromBehindAnOpenFile) {
  open({.max_size = 1}, "pointer index/* content/*");
  ASSERT_TRUE(put("log", 0));
  const Result<Opened> log = open_file("log", O_RDONLY);
  ASSERT_TRUE(log && put("content/1", 1));
  parts().dependencies.seen(node("content/1"));
  EXPECT_TRUE(put("a", 1));
  EXPECT_TRUE(has("log") && has("a") && !has("content/1"));
  EXPECT_TRUE(close(*log));
}

TEST_F(Eviction, SidecarJoinsItsFileWhicheverComesFirst) {
  open({}, "sidecar *-wal");
  ASSERT_TRUE(put("a", 1) && put("a-wal", 2) && put("b-wal", 2) && put("b", 1));
  for (int mount = 0; mount < 2; ++mount, reopen()) {
    EXPECT_EQ(entry_of(node("a")), entry_of(node("a-wal")));
    EXPECT_EQ(entry_of(node("b")), entry_of(node("b-wal")));
    EXPECT_EQ(order().size(), 2U);
  }
}

TEST_F(Eviction, EmptiedDirectoriesGiveWayBeforeTheInodeLimitRefusesAFile) {
  open({.max_inodes = 6});
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(put(std::to_string(round) + "/x", 1)) << round;
    if (round == 10) reopen();
  }
  EXPECT_EQ(order().back(), "19/x");
  expect_sums_to_be_true();
}

TEST_F(Eviction, OnlyTheProcessThatWasFillingAGroupMayNotMakeItAgain) {
  open({.max_entries = 1}, "group g");
  ASSERT_TRUE(put("g/a", 1) && put("x", 1));
  EXPECT_EQ(put("g/b", 1).error().code, ENOSPC);
  caller.thread = ::getppid();
  EXPECT_TRUE(put("g/b", 1));
}

TEST_F(Eviction, ProcessThatWentOnToOtherGroupsMayMakeAnOldOneAgain) {
  open({.max_entries = 10}, "group /*/");
  for (int group = 0; group <= 10; ++group) ASSERT_TRUE(put(std::to_string(group) + "/x", 1));
  ASSERT_EQ(parts().tree.find("0"), nullptr);
  EXPECT_TRUE(put("0/x", 1));
}

TEST_F(Eviction, NewNameIsStillThereForTheAnswerEvenIfItMustGo) {
  open({.max_entries = 1}, "tether link");
  ASSERT_TRUE(put("target", 1));
  const auto made = await<NodeInfo>([&](const auto& reply) {
    cache->make({store::kRootInode, "link"}, {.mode = S_IFLNK, .target = "target"}, caller, reply);
  });
  EXPECT_EQ(made.value().links, 1U);
  finish_work();
  EXPECT_EQ(order(), Paths());
}

TEST_F(Eviction, EmptyFileStaysWhenKeptFilesAloneAreOverTheLimit) {
  open({}, "keep k");
  ASSERT_TRUE(put("k", 5));
  open({.max_size = 1}, "keep k");
  ASSERT_TRUE(put("lock", 0));
  EXPECT_EQ(order(), Paths({"lock"}));
}

TEST_F(Eviction, MarkFollowsAGroupThatIsRenamedIntoAnother) {
  open({.max_entry_size = 4}, "group /g*/");
  ASSERT_TRUE(put("g1/a", 1) && put("g2/a", 1));
  const Opened reader = open_file("g1/a", O_RDONLY).value();
  ASSERT_FALSE(put("g1/b", 5));
  ASSERT_TRUE(rename("g1", "g2/sub") && close(reader));
  EXPECT_EQ(order(), Paths());
}

TEST_F(Eviction, RenameMayNotMakeAnOversizedGroupFurtherDown) {
  open({.max_entry_size = 4}, "group final/*/");
  ASSERT_TRUE(put("draft/g/a", 3) && put("draft/g/b", 3));
  EXPECT_EQ(rename("draft", "final").error().code, EFBIG);
  EXPECT_TRUE(rename("draft", "other"));
}

TEST_F(Eviction, OfTwoStoredFilesWithOneNameOnlyTheFirstIsLoaded) {
  open({});
  ASSERT_TRUE(put("a", 1) && put("b", 2) && put("d/c", 3));
  parts().writer.commit_all();
  for (const char* path : {"b", "d"}) {
    parts().store.put({node(path).number, node(path).attributes(), {{store::kRootInode, "a"}}});
  }
  for (int mounts = 0; mounts < 2; ++mounts) {
    reopen();
    EXPECT_EQ(order(), Paths({"a"}));
    EXPECT_EQ(node("a").bytes(), 1U);
    expect_sums_to_be_true();
  }
}

TEST_F(Eviction, UnlinkedFileThatTheKernelNeverForgetsLosesItsContents) {
  open({});
  const std::string path = "x";
  ASSERT_TRUE(put(path, 3));
  Node& held = node(path);
  parts().tree.looked_up(held);
  ASSERT_TRUE(remove(path));
  run_until([&] { return !held.has_contents; });
  EXPECT_FALSE(held.has_contents);
}

TEST_F(Eviction, CloseWithVeryManyVictimsWaitsForThemWhileHitsAreServed) {
  constexpr std::size_t kVictims = 5000;
  open({.max_size = kVictims + 1});
  for (std::size_t i = 0; i < kVictims; ++i) ASSERT_TRUE(put(std::to_string(i), 1));
  ASSERT_TRUE(put("hot", 1));
  const Result<Opened> file = open_file("large", O_WRONLY | O_CREAT);
  ASSERT_TRUE(file && append(*file, kVictims));

  bool closed = false;
  cache->flush(file->handle, caller, [&](const Result<>& result) { closed = result.has_value(); });
  EXPECT_TRUE(hit("hot"));
  EXPECT_FALSE(closed);
  run_until([&] { return closed; });
  EXPECT_EQ(order(), (Paths{"large", "hot"}));
}

TEST_F(Eviction, RenamesOfALargeFolderLeaveOneWalkBehind) {
  constexpr int kFiles = 3000;
  open({}, "group /even/");
  for (int i = 0; i < kFiles; ++i) ASSERT_TRUE(make("odd/" + std::to_string(i), {.mode = S_IFIFO}));
  for (int i = 0; i < 10; ++i) ASSERT_TRUE(rename("odd", "even") && rename("even", "odd"));
  int steps = 0;
  while (parts().regrouper.step()) ++steps;
  EXPECT_LE(steps, kFiles + 1);
  expect_sums_to_be_true();
}

}  // namespace
}  // namespace lrufs::cache
