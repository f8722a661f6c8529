#include "policy/rules.h"

#include <gtest/gtest.h>

#include <string>
#include <tuple>
#include <vector>

#include "tests/unit/policy/path_rules.h"

namespace lrufs::policy {
namespace {

TEST(Rules, GlobsAreGitignores) {
  const std::vector<std::tuple<std::string, std::string, bool>> cases{
      {"*.conf", "a/b/x.conf", true},
      {"*.conf", ".conf", true},
      {"*.conf", "x.conf2", false},
      {"x", "a/x/b/c", true},
      {"/x", "x", true},
      {"/x", "a/x", false},
      {"a/x", "a/x", true},
      {"a/x", "b/a/x", false},
      {"a/*/x", "a/b/c/x", false},
      {"x/", "x", false},
      {"x/", "a/x/b", true},
      {"**/a/x", "a/x", true},
      {"**/a/x", "a/a/a/x", true},
      {"**/a/x", "a/b/x", false},
      {"a/**/x", "a/x", true},
      {"a/**/x", "a/b/c/x", true},
      {"a/**", "a", false},
      {"a/**", "a/b/c", true},
      {"a/**/", "a/b", false},
      {"a/**/", "a/b/c", true},
      {"**", "a", true},
      {"a**b/x", "a/b/x", false},
      {"a**b/x", "a-b/x", true},
      {"\\!a", "!a", true},
      {"a b/é*", "a b/été", true},
      {"a\\ ", "a ", true},
      {"A", "a", false},
      {"[\\!]\\?", "!?", true},
  };
  for (const auto& [glob, path, matches] : cases) {
    EXPECT_EQ(PathRules("keep " + glob).file(path).keep.has_value(), matches)
        << glob << " " << path;
  }
}

// A matcher that tried each way to divide the path would not finish.
TEST(Rules, ManyDoubleStarsFailWithoutBacktracking) {
  std::string glob;
  std::string path;
  for (int i = 0; i < 60; ++i) glob += "**/a/";
  for (int i = 0; i < 200; ++i) path += "a/";
  PathRules rules("keep " + glob + "b");
  EXPECT_FALSE(rules.file(path + "c").keep);
  EXPECT_TRUE(rules.file(path + "b").keep);
}

TEST(Rules, LastMatchWinsAndExemptsOnlyFromItsKind) {
  PathRules rules("keep *.db\natomic *.db\nkeep !tmp\nkeep tmp/best.db");
  EXPECT_TRUE(rules.file("a.db").keep);
  EXPECT_FALSE(rules.file("tmp/sub/a.db").keep);
  EXPECT_TRUE(rules.file("tmp/sub/a.db").atomic);
  EXPECT_TRUE(rules.file("tmp/best.db").keep);
}

TEST(Rules, OutermostGroupWins) {
  PathRules rules("group pkgs/*\ngroup sub\ngroup !pkgs/loose\ngroup pkgs/loose/*/inner");
  EXPECT_EQ(rules.group("pkgs/a/sub/x"), "pkgs/a");
  EXPECT_EQ(rules.group("pkgs/x"), "");
  EXPECT_EQ(rules.group("pkgs/loose/sub/x"), "");
  EXPECT_EQ(rules.group("pkgs/loose/a/inner/x"), "pkgs/loose/a/inner");
}

TEST(Rules, GroupIsKeptByItsDirectoryOrOneAboveButNotByAFileInside) {
  PathRules rules("group */*/\nkeep *.conf\nkeep /a\nkeep b/kept\nkeep !*.tmp");
  EXPECT_TRUE(rules.file("a/g/x.tmp").keep);
  EXPECT_TRUE(rules.file("b/kept/sub/x").keep);
  EXPECT_FALSE(rules.file("b/g/x.conf").keep);
  EXPECT_FALSE(rules.file("b/g/d.conf/x").keep);
}

TEST(Rules, BeneathAGroupOnlyAtomicPointerAndTetherApply) {
  const FileVerdict verdict =
      PathRules("group g\natomic *\nshare *\nstem *\nsidecar *-wal\ntether *\npointer * *")
          .file("g/sub/x-wal");
  EXPECT_TRUE(verdict.atomic && verdict.tether && verdict.pointer && verdict.pointee);
  EXPECT_FALSE(verdict.share || verdict.stem || verdict.sidecar);
}

TEST(Rules, StemJoinsFilesWhoseStarsMatchTheSameText) {
  PathRules rules("stem *.a *.b\nstem *.b *.c\nstem d/x*.e d/y*.e");
  ASSERT_TRUE(rules.file("k.a").stem);
  EXPECT_EQ(rules.file("k.a").stem, rules.file("k.b").stem);
  EXPECT_NE(rules.file("k.a").stem, rules.file("l.b").stem);
  EXPECT_NE(rules.file("k.b").stem, rules.file("k.c").stem);
  EXPECT_EQ(rules.file("d/y1.e").stem.value().text, "1");
  EXPECT_FALSE(rules.file("y1.e").stem);
  EXPECT_FALSE(rules.file("k.a/inside").stem);
}

TEST(Rules, StemExemptionHoldsWhereverItStands) {
  PathRules rules("stem !x.a\nstem *.a *.b\nstem !loose/");
  EXPECT_FALSE(rules.file("x.a").stem);
  EXPECT_FALSE(rules.file("loose/y.a").stem);
  EXPECT_TRUE(rules.file("y.a").stem);
}

TEST(Rules, SidecarHasTheKeyAndTheKeepOfItsFileAndIsNeverShared) {
  PathRules rules("sidecar *-wal\nstem *.db *.idx\nkeep kept\nshare *");
  const FileVerdict plain = rules.file("data-wal");
  EXPECT_EQ(plain.sidecar_of, "data");
  EXPECT_EQ(plain.stem, (StemKey{kSidecarStem, "data"}));
  EXPECT_FALSE(plain.keep || plain.share);
  EXPECT_EQ(rules.file("a.db-wal").stem.value(), rules.file("a.idx").stem);
  EXPECT_TRUE(rules.file("kept-wal").keep);
  EXPECT_FALSE(rules.file("-wal").sidecar);
}

TEST(Rules, NumberedStemNamesItsMarkerAndTheStemItMayJoin) {
  PathRules rules("stem *.part *.lock\nstem *.other\nseries *.lock");
  const Series series = rules.file("fold_1_20.part").series.value();
  EXPECT_EQ(series.marker, "fold_1_20.lock");
  EXPECT_EQ(series.key, rules.file("fold_1.part").stem);
  EXPECT_EQ(rules.file("a_0.lock").series.value().marker, "a_0.lock");
  for (const char* name : {"a.part", "a_.part", "a1.part", "1.part", "a_0.other"}) {
    EXPECT_FALSE(rules.file(name).series) << name;
  }
}

TEST(Rules, PointerAndTargetNameTheSameRule) {
  PathRules rules("pointer index/ blobs/\npointer *.ref *.obj\npointer !index/tmp");
  EXPECT_EQ(rules.file("index/a/b").pointer.value(), rules.file("blobs/c").pointee);
  EXPECT_NE(rules.file("a.ref").pointer.value(), rules.file("blobs/c").pointee);
  EXPECT_FALSE(rules.file("blobs/c").pointer || rules.file("index/tmp").pointer);
}

TEST(Rules, KeptFileIsNeverShared) {
  EXPECT_FALSE(PathRules("keep a\nshare *").file("a").share);
}

TEST(Rules, DirectoriesThatMatchAlikeHaveOneScope) {
  PathRules paths("group pkgs/*/lib");
  Rules& rules = paths.rules();
  const Scope pkgs = rules.directory(rules.root(), "pkgs").scope;
  EXPECT_EQ(rules.directory(pkgs, "a").scope, rules.directory(pkgs, "b").scope);
  EXPECT_NE(pkgs, rules.directory(rules.root(), "other").scope);
}

TEST(Rules, SplitHoldsForAllBeneathButGroupsAndExemptions) {
  PathRules rules("split flat/\nsplit !flat/sdk/\ngroup flat/pkg/");
  EXPECT_TRUE(rules.file("flat/a/b").split);
  EXPECT_FALSE(rules.file("flat/sdk/a").split);
  EXPECT_FALSE(rules.file("flat/pkg/a").split);
  EXPECT_FALSE(rules.file("other/flat").split);
}

TEST(Rules, MarkerNeedsAllItsNamesAndASlashNeedsADirectory) {
  const PathRules rules("marker index data/");
  EXPECT_EQ(rules.marker({"data/", "index", "more"}), "marker index data/ (yours)");
  EXPECT_NE(rules.marker({"data/", "index/"}), "");
  EXPECT_EQ(rules.marker({"data", "index"}), "");
  EXPECT_EQ(rules.marker({"data/"}), "");
}

TEST(Rules, QuotaIsOfTheMatchingFolderAloneAndTheLastWins) {
  PathRules paths("quota /*/=2K\nquota /a=b/=1 MB\nquota !/free/");
  Rules& rules = paths.rules();
  const DirectoryVerdict team = rules.directory(rules.root(), "team");
  EXPECT_EQ(team.quota_size, 2048U);
  EXPECT_FALSE(rules.directory(team.scope, "inside").quota);
  EXPECT_EQ(rules.directory(rules.root(), "a=b").quota_size, 1'000'000U);
  EXPECT_FALSE(rules.directory(rules.root(), "free").quota);
}

TEST(Rules, UsersRulesDoNotSeeTheMountPoint) {
  PathRules rules("keep **/tool/x\nkeep tool", DefaultRules::kOn, "/home/tool");
  EXPECT_FALSE(rules.file("x").keep);
}

TEST(Rules, UsersRulesOutrankTheDefaultOnes) {
  PathRules rules("keep !scratch\nstem *.index *.pack\ngroup !models--a--b", DefaultRules::kOn);
  EXPECT_TRUE(rules.file("other/cache.db").keep);
  EXPECT_FALSE(rules.file("scratch/cache.db").keep);
  EXPECT_EQ(rules.file("a.index").stem.value(), rules.file("a.pack").stem);
  EXPECT_EQ(rules.group("models--a--b/x"), "");
}

TEST(Rules, AreDescribedAsWrittenAndListedAsARulesFile) {
  PathRules paths("keep *.pin", DefaultRules::kOn);
  const Rules& rules = paths.rules();
  EXPECT_EQ(rules.describe(paths.file("a.pin").keep.value()), "keep *.pin (yours)");
  EXPECT_EQ(rules.describe(paths.file("ccache.conf").keep.value()), "keep ccache.conf (default)");
  const std::string listed = normalize_rules(rules.text(), "rules").value();
  EXPECT_NE(listed.find("\nkeep ccache.conf\n"), std::string::npos);
  EXPECT_TRUE(listed.ends_with("\nkeep *.pin\n"));
}

}  // namespace
}  // namespace lrufs::policy
