// Kept files, pins and stems, and where rules come from.

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

TEST(Keep, KeptFileCountsButStays) {
  const Mount cache({"--max-size", "3", "--keep", "*.conf"});
  put_each(cache, {"deep/tool.conf"}, 2);
  put_each(cache, {"a", "b"});
  EXPECT_EQ(cache.files(), (Names{"deep/tool.conf", "b"}));
  EXPECT_EQ(cache.try_put("large", "12"), ENOSPC);
  EXPECT_EQ(cache.files(), (Names{"deep/tool.conf", "b"}));
  ASSERT_TRUE(cache.command("clear").ok());
  EXPECT_EQ(cache.files(), Names{"deep/tool.conf"});
}

TEST(Keep, FollowsRenames) {
  const Mount cache({"--max-size", "3", "--keep", "kept"});
  put_each(cache, {"kept/out", "folder/in"});
  ASSERT_EQ(move(cache / "kept/out", cache / "out"), 0);
  ASSERT_EQ(move(cache / "folder", cache / "kept/folder"), 0);
  put_fillers(cache, 2);
  EXPECT_EQ(cache.files(), (Names{"kept/folder/in", "filler0", "filler1"}));
}

TEST(Keep, KeepsAGroupByItsDirectoryOrOneAboveButNotByAFileInside) {
  const Mount cache({"--max-size", "4", "--group", "*/pkg*", "--keep", "above", "--keep",
                     "pkg-kept", "--keep", "*.conf"});
  put_each(cache, {"above/pkg/file", "x/pkg-kept/file", "x/pkg/tool.conf"});
  put_fillers(cache, 2);
  EXPECT_EQ(cache.files(), (Names{"above/pkg/file", "x/pkg-kept/file", "filler0", "filler1"}));
}

TEST(Keep, ExclamationMarkExempts) {
  const Mount cache({"--max-size", "2", "--keep", "*.conf", "--keep", "!scratch.conf"});
  put_each(cache, {"tool.conf", "scratch.conf", "a"});
  EXPECT_EQ(cache.files(), (Names{"tool.conf", "a"}));
}

TEST(Pins, LastAcrossRenamesAndRemountsUntilUnpinned) {
  Mount cache({"--max-size", "2"});
  put_each(cache, {"a"});
  ASSERT_TRUE(run_lrufs({"pin", cache / "a"}).ok());
  ASSERT_EQ(move(cache / "a", cache / "b"), 0);
  cache.remount();
  put_fillers(cache, 3);
  EXPECT_EQ(cache.files(), (Names{"b", "filler2"}));
  ASSERT_TRUE(run_lrufs({"unpin", cache / "b"}).ok());
  cache.remount();
  put_fillers(cache, 2);
  EXPECT_FALSE(cache.has("b"));
}

TEST(Pins, OnOneFileKeepItsWholeGroup) {
  Mount cache({"--max-size", "3", "--group", "pkg"});
  put_each(cache, {"pkg/a", "pkg/b"});
  ASSERT_TRUE(run_lrufs({"pin", cache / "pkg/a"}).ok());
  cache.remount();
  put_fillers(cache, 3);
  EXPECT_EQ(cache.files(), (Names{"pkg/a", "pkg/b", "filler2"}));
}

class Stems : public testing::Test {
 protected:
  Mount cache_{{"--max-size", "4", "--stem", "*.head *.body", "--stem", "*.body *.tail"}};
};

TEST_F(Stems, FilesAreUsedAndLeaveTogether) {
  put_each(cache_, {"a.head", "b.head", "a.body", "b.body"});
  EXPECT_EQ(cache_.stat("entries"), 2U);
  cache_.get("a.head");
  cache_.remount();
  EXPECT_TRUE(cache_.has("b.head") && cache_.has("b.body"));
  put_each(cache_, {"new"});
  EXPECT_FALSE(cache_.has("b.head") || cache_.has("b.body"));
  EXPECT_EQ(cache_.files(), (Names{"a.head", "a.body", "new"}));
}

TEST_F(Stems, ReachNoFurtherThanOneDirectory) {
  put_each(cache_, {"a.head", "folder/a.body"});
  EXPECT_EQ(cache_.stat("entries"), 2U);
}

TEST_F(Stems, FirstMatchingRuleWins) {
  put_each(cache_, {"a.head", "a.body", "a.tail"});
  put_each(cache_, {"new"}, 2);
  EXPECT_EQ(cache_.files(), (Names{"a.tail", "new"}));
}

TEST_F(Stems, RenamesJoinAndLeave) {
  put_each(cache_, {"a.head", "temporary"});
  ASSERT_EQ(move(cache_ / "temporary", cache_ / "a.body"), 0);
  EXPECT_EQ(cache_.stat("entries"), 1U);
  ASSERT_EQ(move(cache_ / "a.body", cache_ / "b.body"), 0);
  EXPECT_EQ(cache_.stat("entries"), 2U);
}

TEST_F(Stems, OpenFileHoldsTheOthers) {
  put_each(cache_, {"a.head", "a.body"});
  const Descriptor file = open_file(cache_ / "a.head", O_RDONLY);
  put_fillers(cache_, 6);
  EXPECT_TRUE(cache_.has("a.body"));
}

TEST_F(Stems, RejectedFileTakesTheOthersAlong) {
  put_each(cache_, {"other", "a.head"});
  EXPECT_EQ(cache_.try_put("a.body", "1234"), EFBIG);
  EXPECT_EQ(cache_.files(), Names{"other"});
}

TEST(RuleSources, FileGivesRulesThatTheStoreRemembers) {
  Mount cache = Mount::prepare();
  put(cache.scratch() / "rules", "# packages\ngroup pkgs/*\nkeep *.conf\n");
  cache.mount({"--rules", cache.scratch() / "rules"});
  ASSERT_EQ(erase(cache.scratch() / "rules"), 0);
  cache.remount();
  put_each(cache, {"pkgs/a/one", "pkgs/a/two"});
  EXPECT_EQ(cache.order(), Order{"pkgs/a"});
  EXPECT_NE(cache.get(".lrufs/rules").value_or("").find("keep *.conf"), std::string::npos);
}

TEST(RuleSources, AnyRuleFlagReplacesAllAndRegroupsWhatIsThere) {
  Mount cache({"--group", "a"});
  put_each(cache, {"a/1", "a/2", "b/1", "b/2", "b/3"});
  EXPECT_EQ(cache.stat("entries"), 4U);
  cache.remount({"--group", "b"});
  EXPECT_EQ(cache.stat("entries"), 3U);
  cache.remount({"--rules", "/dev/null"});
  EXPECT_EQ(cache.stat("entries"), 5U);
  cache.remount();
  EXPECT_EQ(cache.stat("entries"), 5U);
}

TEST(RuleSources, DefaultsAreOnUnlessSwitchedOff) {
  Mount cache;
  put_each(cache, {"fold.index", "fold.data-00000-of-00001"});
  EXPECT_EQ(cache.stat("entries"), 1U);
  cache.remount({"--no-default-rules"});
  EXPECT_EQ(cache.stat("entries"), 2U);
}

TEST(RuleSources, DefaultsSeeThePathOfTheMountPoint) {
  for (const auto& [root, inside] : {std::pair<Path, Path>{".cache", "uv"}, {".cache/uv", ""}}) {
    Mount cache = Mount::prepare({.root = root});
    cache.mount();
    put_each(cache, {inside / "archive-v0/id/a.py", inside / "archive-v0/id/b.py"});
    EXPECT_EQ(cache.stat("entries"), 1U) << root;
  }
}

}  // namespace
}  // namespace lrufs::test
