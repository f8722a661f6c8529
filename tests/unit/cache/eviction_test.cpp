#include <unistd.h>

#include <thread>

#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {
namespace {

using Eviction = CacheTest;

TEST_F(Eviction, KernelHearsOnlyOfNamesThatItKnows) {
  open({.max_entries = 2});
  ASSERT_TRUE(put("d/known", 1) && put("d/unknown", 1));
  Tree::looked_up(node("d/known"));
  ASSERT_TRUE(put("x", 1) && put("y", 1));
  EXPECT_EQ(forgotten, Paths({"d/known"}));
}

TEST_F(Eviction, StaleOpenIsRetriedOnceAndThenAReaderMissesAndAWriterGoesThrough) {
  open({.max_entries = 1});
  ASSERT_TRUE(put("x", 3));
  Node& stale = node("x");
  Tree::looked_up(stale);
  ASSERT_TRUE(put("y", 1));

  Result<Handle*> opened;
  const auto try_open = [&](int flags) {
    cache->files.open(stale, flags, caller, [&](Result<Handle*> got) { opened = std::move(got); });
    return opened ? 0 : opened.error().code;
  };
  EXPECT_EQ(try_open(O_RDONLY), ESTALE);
  EXPECT_EQ(try_open(O_RDONLY), ENOENT);
  EXPECT_EQ(try_open(O_RDWR), ESTALE);
  ASSERT_EQ(try_open(O_RDWR), 0);
  EXPECT_EQ(stale.bytes(), 0U);
  EXPECT_TRUE(write(**opened, 1) && close(**opened));
  EXPECT_EQ(line(), Paths({"y"}));
  expect_books_to_balance();
}

TEST_F(Eviction, ReplacedFileOpensUntilTheKernelForgetsIt) {
  open({});
  ASSERT_TRUE(put("x", 3) && put("new", 1));
  const NodeRef old(&node("x"));
  Tree::looked_up(*old);
  ASSERT_TRUE(rename("new", "x"));
  EXPECT_TRUE(old->has_contents);
  EXPECT_EQ(cache->ledger.budget().total.bytes, 1U);
  cache->tree.forget(*old, 1);
  EXPECT_FALSE(old->has_contents);
}

TEST_F(Eviction, LargeGroupIsGoneAtOnceAndAcrossACrashBeforeItIsFreed) {
  open({.max_entries = 1}, "group g");
  for (int file = 0; file < 2000; ++file) ASSERT_TRUE(put("g/d/" + std::to_string(file), 0));
  const NodeRef oldest(&node("g/d/0"));
  cache->journal.commit();
  ASSERT_TRUE(put("x", 0));
  ASSERT_TRUE(oldest->has_name()) << "the group was freed in one go";
  EXPECT_TRUE(oldest->is_evicted());
  expect_books_to_balance();
  crash_and_reopen();
  EXPECT_EQ(line(), Paths({"x"}));
  expect_books_to_balance();
}

TEST_F(Eviction, DoomedGroupThatIsStillOpenDoesNotOutliveACrash) {
  open({.max_entry_size = 4}, "group g");
  ASSERT_TRUE(put("g/a", 2) && open_file("g/a", O_RDONLY));
  EXPECT_EQ(put("g/b", 3).error().code, EFBIG);
  EXPECT_EQ(line(), Paths({"g"}));
  crash_and_reopen();
  EXPECT_EQ(line(), Paths());
}

TEST_F(Eviction, FileInTwoGroupsStaysWithTheSecondWhenTheFirstLeaves) {
  open({.max_entries = 2}, "group g/*");
  ASSERT_TRUE(put("g/a/x", 5) && link("g/a/x", "g/b/x") && put("g/b/y", 1) && put("z", 1));
  EXPECT_EQ(line(), Paths({"g/b", "z"}));
  EXPECT_EQ(node("g/b").entry->bytes, 6U);
}

TEST_F(Eviction, TetheredSymlinkTakesItsGroupAlongWithItsTarget) {
  open({.max_entries = 3}, "group archive/*\ngroup wheels/*\ntether wheels/**");
  ASSERT_TRUE(put("archive/1/code", 1));
  const NewNode symlink{.mode = S_IFLNK | 0777, .target = "/cache/archive/1"};
  const std::string path = "wheels/a/link";
  ASSERT_TRUE(cache->names.make(*place(path), symlink, caller) && put("other", 1));
  cache->ledger.use(*node(path).entry);
  reopen();
  ASSERT_EQ(line(), Paths({"archive/1", "other", "wheels/a"}));
  ASSERT_TRUE(put("x", 1));
  EXPECT_EQ(line(), Paths({"other", "x"}));
}

TEST_F(Eviction, OpeningAFileBesideATetherUsesItsTarget) {
  open({}, "group archive/*\ngroup wheels/*\ntether wheels/**");
  ASSERT_TRUE(put("archive/1/code", 1) && put("wheels/a/note", 1));
  const NewNode symlink{.mode = S_IFLNK | 0777, .target = "../../archive/1"};
  const std::string path = "wheels/a/link";
  ASSERT_TRUE(cache->names.make(*place(path), symlink, caller) && put("other", 1));
  reopen();
  ASSERT_TRUE(close(**open_file("wheels/a/note", O_RDONLY)));
  EXPECT_EQ(line(), Paths({"other", "wheels/a", "archive/1"}));
}

TEST_F(Eviction, PointerStandsAheadOfWhatWasWrittenBeforeIt) {
  open({}, "pointer index/* content/*");
  ASSERT_TRUE(put("content/1", 1) && put("index/1", 1));
  EXPECT_EQ(line(), Paths({"index/1", "content/1"}));
}

TEST_F(Eviction, PointerStandsAheadOfAnOldValueThatWasOnlyLookedAt) {
  open({}, "pointer index/* content/*");
  ASSERT_TRUE(put("content/1", 1) && put("content/2", 1));
  reopen();
  cache->ties.seen(node("content/1"));
  EXPECT_EQ(line(), Paths({"content/1", "content/2"}));
  ASSERT_TRUE(put("index/1", 1));
  EXPECT_EQ(line(), Paths({"content/2", "index/1", "content/1"}));
}

TEST_F(Eviction, SidecarJoinsItsFileWhicheverComesFirst) {
  open({}, "sidecar *-wal");
  ASSERT_TRUE(put("a", 1) && put("a-wal", 2) && put("b-wal", 2) && put("b", 1));
  for (int mount = 0; mount < 2; ++mount, reopen()) {
    EXPECT_EQ(node("a").entry, node("a-wal").entry);
    EXPECT_EQ(node("b").entry, node("b-wal").entry);
    EXPECT_EQ(line().size(), 2U);
  }
}

TEST_F(Eviction, EmptiedDirectoriesGiveWayBeforeTheInodeLimitRefusesAFile) {
  open({.max_inodes = 6});
  for (int turn = 0; turn < 20; ++turn) {
    ASSERT_TRUE(put(std::to_string(turn) + "/x", 1)) << turn;
    if (turn == 10) reopen();
  }
  EXPECT_EQ(line().back(), "19/x");
  expect_books_to_balance();
}

TEST_F(Eviction, OnlyTheProcessThatWasFillingAGroupMayNotMakeItAgain) {
  open({.max_entries = 1}, "group g");
  caller.thread = ::getpid();
  ASSERT_TRUE(put("g/a", 1) && put("x", 1));
  EXPECT_EQ(put("g/b", 1).error().code, ENOSPC);
  caller.thread = ::getppid();
  EXPECT_TRUE(put("g/b", 1));
}

TEST_F(Eviction, ProcessThatWentOnToOtherGroupsMayMakeAnOldOneAgain) {
  open({.max_entries = 10}, "group /*/");
  caller.thread = ::getpid();
  for (int group = 0; group <= 10; ++group) ASSERT_TRUE(put(std::to_string(group) + "/x", 1));
  ASSERT_EQ(cache->tree.find("0"), nullptr);
  EXPECT_TRUE(put("0/x", 1));
}

TEST_F(Eviction, NewNameIsStillThereForTheAnswerEvenIfItMustGo) {
  open({.max_entries = 1}, "tether link");
  ASSERT_TRUE(put("target", 1));
  const std::string path = "link";
  const auto made = cache->names.make(*place(path), {.mode = S_IFLNK, .target = "target"}, caller);
  EXPECT_TRUE(made.value()->has_name());
  cache->loop.run_ready();
  EXPECT_EQ(line(), Paths());
}

TEST_F(Eviction, EmptyFileStaysWhenKeptFilesAloneAreOverTheLimit) {
  open({}, "keep k");
  ASSERT_TRUE(put("k", 5));
  open({.max_size = 1}, "keep k");
  ASSERT_TRUE(put("lock", 0));
  EXPECT_EQ(line(), Paths({"lock"}));
}

TEST_F(Eviction, DoomFollowsAGroupThatIsRenamedIntoAnother) {
  open({.max_entry_size = 4}, "group /g*/");
  ASSERT_TRUE(put("g1/a", 1) && put("g2/a", 1));
  Handle* reader = open_file("g1/a", O_RDONLY).value();
  ASSERT_FALSE(put("g1/b", 5));
  ASSERT_TRUE(rename("g1", "g2/sub") && close(*reader));
  EXPECT_EQ(line(), Paths());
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
  cache->journal.commit_all();
  for (const char* path : {"b", "d"}) {
    cache->store.put({node(path).number, node(path).attributes, {{store::kRootInode, "a"}}});
  }
  for (int mounts = 0; mounts < 2; ++mounts) {
    reopen();
    EXPECT_EQ(line(), Paths({"a"}));
    EXPECT_EQ(node("a").bytes(), 1U);
    expect_books_to_balance();
  }
}

TEST_F(Eviction, UnlinkedFileThatTheKernelNeverForgetsLosesItsContents) {
  open({});
  const std::string path = "x";
  ASSERT_TRUE(put(path, 3));
  Node& held = node(path);
  Tree::looked_up(held);
  ASSERT_TRUE(cache->names.remove(*place(path)));
  while (const auto deadline = cache->loop.deadline()) {
    if (!held.has_contents) break;
    std::this_thread::sleep_until(*deadline);
    cache->loop.run_ready();
  }
  EXPECT_FALSE(held.has_contents);
}

}  // namespace
}  // namespace lrufs::cache
