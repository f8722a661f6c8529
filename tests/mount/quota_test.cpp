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
  EXPECT_THAT(cache.log(), testing::HasSubstr("the quota of a is 3 bytes"));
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

}  // namespace
}  // namespace lrufs::test
