#include <filesystem>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

TEST(Paths, LeadThroughSymlinksInTheCacheWithoutUsingThem) {
  const Mount cache({"--memory"});
  std::filesystem::create_symlink("real/sub", cache / "near");
  std::filesystem::create_symlink(cache / "near", cache / "far");
  for (const char* name : {"real/sub/x", "real/y"}) cache.put(name, "1");
  EXPECT_THAT(run_lrufs({"explain", cache / "far/x"}), Prints("file real/sub/x"));
  EXPECT_THAT(run_lrufs({"explain", cache / "near/../y"}), Prints("file real/y"));
  EXPECT_THAT(run_lrufs({"ls", cache / "far/"}), Prints(" real/sub/x\n"));
  EXPECT_EQ(cache.order(), (Args{"near", "far", "real/sub/x", "real/y"}));
  EXPECT_THAT(run_lrufs({"pin", cache / "far/x"}), Prints("Pinned real/sub/x"));
  EXPECT_THAT(run_lrufs({"unpin", cache / "far/x"}), Prints("Unpinned real/sub/x"));
  EXPECT_THAT(run_lrufs({"clear", cache / "far/x"}), Prints("Evicted 1 entry"));
  EXPECT_THAT(run_lrufs({"explain", cache / "far/x"}), Prints("by lrufs clear"));
}

TEST(Paths, ThatEndInASymlinkInTheCacheNameItsOwnEntry) {
  const Mount cache({"--memory"});
  cache.put("real/x", "1");
  std::filesystem::create_symlink("real", cache / "link");
  EXPECT_THAT(run_lrufs({"explain", cache / "link"}), Prints("symlink link"));
  EXPECT_THAT(run_lrufs({"clear", cache / "link"}), Prints("Evicted 1 entry"));
  EXPECT_EQ(cache.files(), Names{"real/x"});
}

TEST(Paths, MayLeadToAnotherCacheOutOfAllOrInACircle) {
  const Mount cache({"--memory"});
  const Mount other({"--memory"});
  other.put("x", "1");
  std::filesystem::create_symlink(other.root(), cache / "other");
  std::filesystem::create_symlink("..", cache / "out");
  std::filesystem::create_symlink("loop", cache / "loop");
  EXPECT_THAT(run_lrufs({"explain", cache / "other/x"}), Prints("file x"));
  EXPECT_THAT(run_lrufs({"clear", cache / "out/"}), Refuses(1, "not in an lrufs mount"));
  EXPECT_THAT(run_lrufs({"pin", cache / "loop/x"}), Refuses(1, "symbolic links"));
}

TEST(Paths, LeadBackOnlyOutOfAFolderThatExists) {
  const Mount cache({"--memory"});
  cache.put("real/x", "1");
  std::filesystem::create_symlink("gone", cache / "dangling");
  for (const Path& path : {cache / "typo/..", cache / "dangling/..", cache / "typo/a/../..",
                           cache.scratch() / "typo/.." / cache.root().filename()}) {
    EXPECT_THAT(run_lrufs({"clear", path}), Refuses(1, "No such file")) << path;
  }
  EXPECT_THAT(run_lrufs({"clear", cache / "real/x/.."}), Refuses(1, "Not a directory"));
  EXPECT_THAT(run_lrufs({"clear", cache / "real/.."}), Prints("Evicted 2 entries"));
}

TEST(Paths, OfFoldersToImportOrUnmountLeadThroughSymlinksToo) {
  const Mount cache({"--memory"});
  Mount other({"--memory"});
  const Scratch plain;
  put(plain / "x", "1");
  std::filesystem::create_symlink(other.root(), cache / "other");
  std::filesystem::create_symlink(plain.path(), cache / "plain");
  EXPECT_THAT(run_lrufs({"import", cache / "other", other / "loop"}), Refuses(1, "overlap"));
  EXPECT_THAT(run_lrufs({"import", cache / "plain", cache / "in"}), Prints("Imported 1 entry"));
  other.put("y", "1");
  EXPECT_TRUE(run_lrufs({"unmount", cache / "other"}).ok());
  EXPECT_FALSE(other.has("y"));
  EXPECT_TRUE(cache.has("in/x"));
}

TEST(Paths, OfStatusFilesAreNotCalledAbsent) {
  const Mount cache({"--memory"});
  cache.put("a/.lrufs", "1");
  for (const char* name : {".lrufs", ".lrufs/stats"}) {
    EXPECT_THAT(run_lrufs({"explain", cache / name}), Prints("status files"));
    EXPECT_THAT(run_lrufs({"stats", cache / name}), Prints("1 B of"));
    for (const char* command : {"ls", "clear", "pin", "unpin"}) {
      EXPECT_THAT(run_lrufs({command, cache / name}), Refuses(1, "status files")) << command;
    }
    EXPECT_THAT(run_lrufs({"import", cache.store(), cache / name}), Refuses(1, "status files"));
  }
  EXPECT_THAT(run_lrufs({"explain", cache / "a/.lrufs"}), Prints("file a/.lrufs"));
}

}  // namespace
}  // namespace lrufs::test
