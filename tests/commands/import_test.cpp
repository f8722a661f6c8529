#include <gmock/gmock.h>
#include <sys/xattr.h>

#include <filesystem>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

// Runs a script in a new folder outside the mount, and gives that folder.
Path old_cache(const Mount& cache, const std::string& script) {
  const Path folder = cache.scratch() / "old";
  std::filesystem::create_directory(folder);
  const Outcome made = shell("set -e; " + script, {.folder = folder});
  EXPECT_TRUE(made.ok()) << made;
  return folder;
}

std::string inventory(const Path& folder, const std::string& format) {
  return shell("find . -mindepth 1 -printf '%p " + format + "\\n' | sort", {.folder = folder}).out;
}

TEST(Import, KeepsLinksModesTimesAndOrder) {
  const Mount cache({"--memory", "--split", "/new"});
  const Path source = old_cache(cache, R"(
      mkdir -p a/empty b; head -c 3000000 /dev/urandom >a/big; echo 1 >$'b/odd\n'; echo 2 >tool
      ln tool b/alias; ln -s nowhere dangling; mkfifo pipe; chmod 751 tool; chmod 400 a/big
      touch -d @3000.5 a/big; touch -d @1000 tool b/odd?; touch -a -d @2000 tool
      touch -h -d @500 dangling; chmod 550 b; touch -d @77 a b)");
  EXPECT_THAT(run_lrufs({"import", source, cache / "new/folder"}), Prints("Imported 4 entries"));
  EXPECT_EQ(cache.order(), (Args{"new/folder/dangling", "new/folder/b/odd\n", "new/folder/b/alias",
                                 "new/folder/a/big"}));
  EXPECT_EQ(status_of(source / "a/big").st_atime, 3000);
  EXPECT_EQ(status_of(cache / "new/folder/tool").st_atime, 2000);
  EXPECT_EQ(status_of(cache / "new/folder/tool").st_nlink, 2U);
  EXPECT_EQ(inventory(cache / "new/folder", "%M %U %T@ %l"), inventory(source, "%M %U %T@ %l"));
  EXPECT_TRUE(cache.get("new/folder/a/big") == get(source / "a/big"));
  std::filesystem::permissions(source / "b", std::filesystem::perms::owner_all);
}

TEST(Import, WhatDoesNotFitNeedsForceAndThenArrivesInWholeEntries) {
  const Mount cache({"--memory", "--max-size", "3", "--group", "pkgs/*"});
  const Path source = old_cache(cache, R"(
      mkdir -p pkgs/a pkgs/b; for f in pkgs/{a,b}/{x,y} z; do printf 1 >$f; done
      touch -d @1 pkgs/a/x; touch -d @2 pkgs/b/*; touch -d @3 z; touch -d @4 pkgs/a/y)");
  const std::string before = inventory(source, "%s %T@ %C@");
  EXPECT_THAT(run_lrufs({"import", source, cache.root()}), Refuses(1, "--force"));
  EXPECT_EQ(list(cache.root()), Names{});
  EXPECT_THAT(run_lrufs({"import", source, cache.root(), "--force"}), Prints("1 did not fit"));
  EXPECT_EQ(cache.order(), (Args{"z", "pkgs/a"}));
  EXPECT_EQ(cache.files(), (Names{"pkgs/a/x", "pkgs/a/y", "z"}));
  EXPECT_EQ(inventory(source, "%s %T@ %C@"), before);
}

// No test can set the time of a file's birth, but those named by hashes go by their modification.
constexpr const char* kGrow = R"(
    grow() { mkdir -p $1; for i in $(seq $2); do
      printf 1 >$1/aaaaaaaaaaaaaaa$i; touch -d @${i}00 $1/*$i; done; };)";

TEST(Import, LeavesTheEntriesThatTheCacheWouldHaveMade) {
  const Mount cache({"--memory"});
  const Path source = old_cache(cache, std::string(kGrow) + R"(
      grow flat 4; grow young 3; grow sdk/notes 4; echo all the rest >sdk/lib
      grow repo 4; mkdir repo/.git; grow pkg/__pycache__ 4
      for m in hub/models--a--{b,c} app/models--a--b; do mkdir -p $m; echo 1 >$m/x; done)");
  ASSERT_TRUE(run_lrufs({"import", source, cache.root()}).ok());
  const std::string file = "flat/aaaaaaaaaaaaaaa";
  EXPECT_THAT(cache.order(), testing::UnorderedElementsAre(
                                 file + "1", file + "2", file + "3", file + "4", "young", "sdk",
                                 "repo", "pkg", "hub/models--a--b", "hub/models--a--c", "app"));
}

TEST(Import, ACollectionPartsOnlyThoseFoldersAboveThatHoldNothingElse) {
  const Mount cache({"--memory"});
  const Path source = old_cache(cache, std::string(kGrow) + "grow . 4");
  ASSERT_TRUE(cache.shell("mkdir sdk; echo all the rest >sdk/lib").ok());
  ASSERT_TRUE(run_lrufs({"import", source, cache / "sdk/flat"}).ok());
  EXPECT_EQ(cache.order(), Args{"sdk"});
  ASSERT_TRUE(run_lrufs({"import", source, cache / "new/flat"}).ok());
  EXPECT_EQ(cache.order().size(), 5U);
}

TEST(Import, AFolderOfWhichItTakesAPartIsACollection) {
  const Mount cache({"--memory", "--max-size", "3"});
  const Path source = old_cache(cache, R"(
      mkdir -p hub/models--a--{b,c}; for f in hub/models--a--{b,c}/x y z; do printf 1 >$f; done
      touch -d @1 hub/*b/x; touch -d @2 hub/*c/x; touch -d @3 y; touch -d @4 z)");
  EXPECT_THAT(run_lrufs({"import", source, cache / "d", "--force"}), Prints("1 did not fit"));
  EXPECT_EQ(cache.order(), (Args{"d/hub/models--a--c", "d/y", "d/z"}));
}

TEST(Import, FitsEachQuotaAndCopiesWhatIsLinkedBeneathTwo) {
  const Mount cache({"--memory", "--quota", "/by-rule/=2B", "--split", "/resized/"});
  std::filesystem::create_directory(cache / "resized");
  ASSERT_TRUE(run_lrufs({"resize", cache / "resized", "--max-size", "1B"}).ok());
  const Path source = old_cache(cache, R"(
      mkdir by-rule resized; for f in {by-rule,resized}/old by-rule/{mid,new}; do printf 1 >$f; done
      printf 123 >by-rule/large; ln by-rule/new resized/new
      touch -d @1 */old; touch -d @2 */mid; touch -d @3 */new; touch -d @4 */large)");
  EXPECT_THAT(run_lrufs({"import", source, cache.root()}), Refuses(1, "raise its quota"));
  EXPECT_EQ(cache.files(), Names{});
  EXPECT_THAT(run_lrufs({"import", source, cache.root(), "--force"}), Prints("3 did not fit"));
  EXPECT_EQ(cache.files(), (Names{"by-rule/mid", "by-rule/new", "resized/new"}));
  EXPECT_EQ(cache.stat("evictions"), 0U);
}

TEST(Import, NeverMixesItsFilesIntoAnEntryOfTheCache) {
  const Mount cache({"--memory", "--stem", "*.a *.b"});
  cache.put("k.a", "new");
  const Path source = old_cache(cache, "printf old | tee k.a k.b other");
  EXPECT_THAT(run_lrufs({"import", source, cache.root()}), Prints("1 already in the cache"));
  EXPECT_EQ(cache.files(), (Names{"k.a", "other"}));
  EXPECT_EQ(cache.get("k.a"), "new");
}

TEST(Import, ResumesPastTheDraftsAndBareFoldersOfAKilledOne) {
  const Mount cache({"--memory", "--max-entries", "3", "--group", "pkgs/*"});
  cache.put(".tmpimport/x", "part");
  std::filesystem::create_directories(cache / "pkgs/a");
  const Path source =
      old_cache(cache, "mkdir -p pkgs/{a,b} .lrufs; touch pkgs/{a,b}/{w,x,y,z} .lrufs/s");
  EXPECT_THAT(run_lrufs({"import", source, cache.root()}), Prints("Imported 2 entries"));
  EXPECT_EQ(list(cache.root()), Names{"pkgs"});
  EXPECT_EQ(files(cache / "pkgs"), files(source / "pkgs"));
}

TEST(Import, CountsKeptEntriesOnceAndOnlyTheFoldersThatItNeeds) {
  const Mount cache({"--memory", "--max-size", "4", "--keep", "k"});
  const Path source = old_cache(cache, "printf 123 >k; mkdir d{1..9}; touch d{1..9}/x");
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(run_lrufs({"import", source, cache.root()}).ok());
  }
  const Mount small({"--memory", "--max-inodes", "7", "--keep", "k"});
  EXPECT_TRUE(run_lrufs({"import", source, small.root(), "--force"}).ok());
  EXPECT_EQ(small.files().size(), 3U);
}

TEST(Import, SaysWhenTheCacheTakesNoExtendedAttributes) {
  const Mount cache({"--memory"});
  const Path source = old_cache(cache, "printf 1 >x; truncate -s 1M x");
  if (::setxattr((source / "x").c_str(), "user.a", "1", 1, 0) != 0) {
    GTEST_SKIP() << "the filesystem of the temporary folder has no extended attributes";
  }
  EXPECT_THAT(run_lrufs({"import", source, cache.root()}), Prints("1 lost extended attributes"));
  EXPECT_TRUE(cache.get("x") == get(source / "x"));
}

TEST(Import, WritesThroughNoSymlinkInTheCache) {
  const Mount cache({"--memory"});
  const Scratch elsewhere;
  std::filesystem::create_symlink(elsewhere.path(), cache / "a");
  const Path source = old_cache(cache, "mkdir a; echo 1 >a/x");
  EXPECT_THAT(run_lrufs({"import", source, cache.root()}), Refuses(1, "File exists"));
  EXPECT_THAT(run_lrufs({"import", source, cache / "a"}), Refuses(1, "symlink"));
  EXPECT_THAT(run_lrufs({"import", source, cache / "a/sub"}), Refuses(1, "not in an lrufs mount"));
  EXPECT_EQ(list(elsewhere.path()), Names{});
}

TEST(Import, RefusesASourceThatItWouldChangeOrCannotRead) {
  const Mount cache({"--memory"});
  cache.put("a/x", "1");
  EXPECT_THAT(run_lrufs({"import", cache / "a", cache / "b"}), Refuses(1, "overlap"));
  EXPECT_THAT(run_lrufs({"import", cache.scratch(), cache / "b"}), Refuses(1, "overlap"));
  EXPECT_THAT(run_lrufs({"import", cache.scratch() / "no", cache / "b"}),
              Refuses(1, "No such file"));
  EXPECT_EQ(list(cache.root()), Names{"a"});
}

}  // namespace
}  // namespace lrufs::test
