// A folder with a size limit of its own.

#include <gmock/gmock.h>
#include <sys/statvfs.h>

#include <nlohmann/json.hpp>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

std::uint64_t size_shown_by_df(const Path& folder) {
  struct statvfs space{};
  EXPECT_EQ(error_of(::statvfs(folder.c_str(), &space)), 0);
  return space.f_blocks * space.f_frsize;
}

Outcome set_quota(const Path& folder, const std::string& size) {
  return run_lrufs({"resize", folder, "--max-size", size});
}

TEST(Quota, EvictsItsOwnEntriesInOrderOfUseAndNoOthers) {
  const Mount cache({"--quota", "/*/=3B"});
  put_each(cache, {"b/old", "a/1", "a/deep/2", "a/3"});
  cache.get("a/1");
  put_each(cache, {"a/4"});
  EXPECT_EQ(cache.files(), (Names{"b/old", "a/1", "a/3", "a/4"}));
}

TEST(Quota, ExplainNamesTheOneInForce) {
  const Mount cache({"--quota", "/*/=3K"});
  put_each(cache, {"a/deep/1", "outside"});
  ASSERT_TRUE(set_quota(cache / "a/deep", "2K").ok());
  const auto explain = [&](const char* name) { return run_lrufs({"explain", cache / name}).out; };
  EXPECT_THAT(explain("a"), testing::HasSubstr("3 KiB on a\n"));
  EXPECT_THAT(explain("a/deep/1"), testing::HasSubstr("2 KiB on a/deep\n"));
  EXPECT_THAT(explain("outside"), testing::Not(testing::HasSubstr("quota")));
}

TEST(Quota, EvictingInItsFolderIsNoCauseForAWarning) {
  const Mount cache({"--quota", "/*/=1B"});
  put_each(cache, {"a/1", "a/2"});
  EXPECT_EQ(cache.stats().at("warnings").size(), 0);
}

TEST(Quota, RejectsAValueLargerThanItselfAndEvictsNothing) {
  const Mount cache({"--quota", "a/=3B"});
  put_each(cache, {"a/small"});
  put_each(cache, {"large"}, 4);
  EXPECT_EQ(cache.try_put("a/large", "1234"), EFBIG);
  EXPECT_EQ(move(cache / "large", cache / "a/large"), EFBIG);
  EXPECT_EQ(hard_link(cache / "large", cache / "a/large"), EFBIG);
  EXPECT_EQ(cache.files(), (Names{"a/small", "large"}));
  EXPECT_TRUE(cache.logs("the quota of a is 3 bytes")) << cache.log();
}

TEST(Quota, GivesNoRoomThatOpenAndKeptFilesHold) {
  const Mount cache({"--quota", "a/=5B", "--keep", "kept"});
  put_each(cache, {"a/kept", "a/open", "outside"}, 2);
  put_each(cache, {"a/closed"});
  const Descriptor open = open_file(cache / "a/open", O_RDONLY);
  EXPECT_EQ(cache.try_put("a/new", "12"), ENOSPC);
  EXPECT_EQ(move(cache / "outside", cache / "a/closed"), ENOSPC);
  EXPECT_EQ(cache.files(), (Names{"a/kept", "a/open", "a/closed", "outside"}));
}

TEST(Quota, NestsAndYieldsToTheSizeLimit) {
  const Mount cache({"--max-size", "4B", "--quota", "/*/=3B", "--quota", "/a/in/=2B"});
  put_each(cache, {"a/1", "a/in/2", "a/in/3", "a/in/4"});
  EXPECT_EQ(cache.files(), (Names{"a/1", "a/in/3", "a/in/4"}));
  put_each(cache, {"a/5"});
  EXPECT_EQ(cache.files(), (Names{"a/in/3", "a/in/4", "a/5"}));
  put_each(cache, {"b/6", "b/7"});
  EXPECT_EQ(cache.files(), (Names{"a/in/4", "a/5", "b/6", "b/7"}));
}

TEST(Quota, HoldsThroughRenamesAndLinks) {
  const Mount cache({"--quota", "/q*/=2B"});
  put_each(cache, {"q1/1", "q1/2", "q2/3", "moved", "linked"});
  ASSERT_EQ(move(cache / "moved", cache / "q1/moved"), 0);
  ASSERT_EQ(hard_link(cache / "linked", cache / "q1/linked"), 0);
  EXPECT_EQ(hard_link(cache / "q2/3", cache / "q1/3"), EXDEV);
  const Names left{"q1/moved", "q1/linked", "linked", "q2/3"};
  EXPECT_TRUE(eventually([&] { return cache.files() == left; }));
}

TEST(Quota, CountsAnUnlinkedFileUntilItsLastClose) {
  const Mount cache({"--quota", "/q/=4B"});
  put_each(cache, {"q/sub/open"}, 3);
  Descriptor open = open_file(cache / "q/sub/open", O_WRONLY | O_APPEND);
  ASSERT_EQ(erase(cache / "q/sub/open"), 0);
  ASSERT_TRUE(std::filesystem::remove(cache / "q/sub"));
  EXPECT_EQ(cache.try_put("q/new", "12"), ENOSPC);
  EXPECT_EQ(write_all(open, "12"), EFBIG);
  open.reset();
  EXPECT_TRUE(eventually([&] { return cache.try_put("q/new", "1234") == 0; }));
}

TEST(Quota, PassesAnUnlinkedFileToTheOuterOneWhenItsFolderIsRemoved) {
  const Mount cache({"--quota", "q/=4B"});
  put_each(cache, {"q/q/open"}, 3);
  const Descriptor open = open_file(cache / "q/q/open", O_RDONLY);
  ASSERT_EQ(erase(cache / "q/q/open"), 0);
  ASSERT_TRUE(std::filesystem::remove(cache / "q/q"));
  EXPECT_EQ(cache.try_put("q/new", "12"), ENOSPC);
  ASSERT_TRUE(std::filesystem::remove(cache / "q"));
  EXPECT_EQ(cache.try_put("q/new", "1234"), 0);
  EXPECT_EQ(cache.stat("size"), 7);
}

TEST(Quota, BoundsFilesThatWereMadeWithoutAName) {
  const Mount cache({"--max-size", "10B", "--quota", "/*/=4B"});
  put_each(cache, {"b/others"}, 4);
  make_folder(cache / "a");
  std::vector<Descriptor> files;
  for (int count = 0; count < 4; ++count) {
    files.emplace_back(::open((cache / "a").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
    if (!files.back() && errno == EOPNOTSUPP) GTEST_SKIP() << "FUSE has O_TMPFILE from Linux 6.1";
  }
  EXPECT_EQ(write_all(files[0], "12345"), EFBIG);
  EXPECT_EQ(write_all(files[1], "1234"), 0);
  EXPECT_EQ(write_all(files[2], "1234"), 0);  // what is not counted yet may be as much again
  EXPECT_EQ(write_all(files[3], "1"), ENOSPC);
  EXPECT_EQ(cache.files(), Names{"b/others"});
}

TEST(Quota, HasNoSayOverAKeptFileThatIsLinkedIntoIt) {
  const Mount cache({"--quota", "/q/=2B", "--keep", "/kept/"});
  put_each(cache, {"kept/file"});
  make_folder(cache / "q");
  ASSERT_EQ(hard_link(cache / "kept/file", cache / "q/link"), 0);
  EXPECT_EQ(cache.try_put("kept/file", "more than the quota"), 0);
  put_each(cache, {"q/1", "q/2", "q/3"});
  EXPECT_EQ(cache.get("kept/file"), "more than the quota");
}

TEST(Quota, LetsNoRenameGiveAFileNamesUnderTwo) {
  const Mount cache({"--quota", "/q*/=9B"});
  put_each(cache, {"q1/file", "q1/both/a", "q2/other"});
  for (const char* name : {"outside", "q1/links/deep/file", "q1/both/b"}) {
    make_folder((cache / name).parent_path());
  }
  ASSERT_EQ(hard_link(cache / "q1/file", cache / "outside"), 0);
  ASSERT_EQ(hard_link(cache / "q1/file", cache / "q1/links/deep/file"), 0);
  ASSERT_EQ(hard_link(cache / "q1/both/a", cache / "q1/both/b"), 0);
  EXPECT_EQ(move(cache / "q1/file", cache / "q2/file"), EXDEV);
  EXPECT_EQ(move(cache / "q1/links", cache / "q2/links"), EXDEV);
  EXPECT_EQ(move(cache / "q1/links", cache / "q3"), EXDEV);
  EXPECT_EQ(move(cache / "q1/links", cache / "links"), 0);
  EXPECT_EQ(move(cache / "links", cache / "q2/links"), EXDEV);
  EXPECT_EQ(move(cache / "links", cache / "q1/links"), 0);
  EXPECT_EQ(move(cache / "q1/both", cache / "q2/both"), 0);
  EXPECT_EQ(move(cache / "q1", cache / "q3"), 0);
}

TEST(Quota, RefusesAFolderThatItCouldNotEvictDownToSize) {
  const Mount cache({"--quota", "/q/=2B", "--keep", "/q/kept/"});
  put_each(cache, {"files/1", "files/2", "files/3"});
  make_folder(cache / "q");
  make_folder(cache / "links");
  for (const char* name : {"1", "2", "3"}) {
    ASSERT_EQ(hard_link(cache / "files" / name, cache / "links" / name), 0);
  }
  EXPECT_EQ(move(cache / "files", cache / "q/kept"), EFBIG);
  EXPECT_EQ(move(cache / "links", cache / "q/kept"), EFBIG);
}

TEST(Quota, AppliesToAFolderThatIsRenamedToMatch) {
  const Mount cache({"--quota", "/q/=2B"});
  put_each(cache, {"plain/1", "plain/2", "plain/3"});
  ASSERT_EQ(move(cache / "plain", cache / "q"), 0);
  EXPECT_TRUE(eventually([&] { return cache.files() == Names{"q/2", "q/3"}; }));
}

TEST(Quota, FromResizeOutranksARuleAndOutlastsClearAndRemount) {
  Mount cache({"--quota", "a/=1M"});
  put_each(cache, {"a/1"});
  EXPECT_EQ(size_shown_by_df(cache / "a"), kMiB);
  ASSERT_TRUE(set_quota(cache / "a", "2M").ok());
  ASSERT_TRUE(cache.command("clear").ok());
  cache.remount();
  EXPECT_EQ(size_shown_by_df(cache / "a"), 2 * kMiB);
  ASSERT_TRUE(set_quota(cache / "a", "unlimited").ok());
  EXPECT_EQ(size_shown_by_df(cache / "a"), size_shown_by_df(cache.root()));
}

TEST(Quota, IsMetWhenAPinAboveItGoes) {
  const Mount cache;
  put_each(cache, {"top/a/1", "top/a/2", "top/a/3"});
  ASSERT_TRUE(run_lrufs({"pin", cache / "top"}).ok());
  ASSERT_TRUE(set_quota(cache / "top/a", "1B").ok());
  EXPECT_EQ(cache.files().size(), 3);
  ASSERT_TRUE(run_lrufs({"unpin", cache / "top"}).ok());
  EXPECT_EQ(cache.files(), Names{"top/a/3"});
}

TEST(Quota, ShowsInStatsWithItsFillHitsAndEvictions) {
  const Mount cache({"--quota", "/*/=2B"});
  put_each(cache, {"half/1", "full/1", "full/2", "full/3"});
  cache.get("full/3");
  const nlohmann::json fullest = cache.stats().at("quotas").at(0);
  EXPECT_EQ(fullest.at("path"), "full");
  EXPECT_EQ(fullest.at("size"), 2);
  EXPECT_EQ(fullest.at("hits"), 1);
  EXPECT_EQ(fullest.at("evictions"), 1);
  EXPECT_THAT(cache.command("stats").out, testing::ContainsRegex("50% +1 B +2 B +0% +0  half"));
  EXPECT_THAT(cache.get(".lrufs/metrics").value(),
              testing::HasSubstr("lrufs_quota_evictions_total{path=\"full\"} 1\n"));
}

TEST(Quota, CutsNeitherAFolderWithAMarkerNorAGroup) {
  const Mount cache({"--group", "/group/", "--quota", "/clone/=3B"});
  put_each(cache, {"clone/.git/HEAD", "clone/a", "clone/b", "group/sub/a"});
  EXPECT_EQ(cache.try_put("clone/c", "1"), ENOSPC);
  EXPECT_EQ(run_lrufs({"resize", cache / "group/sub", "--max-size", "1M"}).status, 1);
  EXPECT_EQ(cache.order(), (Order{"group", "clone"}));
}

TEST(Quota, FromResizeBelongsToThePathWhetherAFolderIsThereOrNot) {
  Mount cache;
  put_each(cache, {"top/a/1"});
  ASSERT_TRUE(set_quota(cache / "top/a", "2B").ok());
  std::filesystem::remove_all(cache / "top");
  cache.remount();
  put_each(cache, {"top/a/1", "top/a/2", "top/a/3"});
  EXPECT_EQ(cache.files(), (Names{"top/a/2", "top/a/3"}));

  ASSERT_EQ(move(cache / "top", cache / "old"), 0);
  put_each(cache, {"old/a/4"});
  EXPECT_EQ(cache.files(), (Names{"old/a/2", "old/a/3", "old/a/4"}));
  ASSERT_EQ(move(cache / "old", cache / "top"), 0);
  EXPECT_TRUE(eventually([&] { return cache.files() == Names{"top/a/3", "top/a/4"}; }));
}

}  // namespace
}  // namespace lrufs::test
