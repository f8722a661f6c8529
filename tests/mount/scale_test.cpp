// Behaviour that shows only with very many names.

#include <absl/cleanup/cleanup.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

TEST(AtScale, GroupOfAHundredThousandFilesLeavesAtOnce) {
  Mount cache({"--max-size", "2", "--group", "pkg"});
  put_each(cache, {"pkg/first"});
  for (int folder = 0; folder < 100; ++folder) {
    const Path path = cache / "pkg" / std::to_string(folder);
    make_folder(path);
    const Descriptor parent = open_file(path, O_PATH);
    for (int file = 0; file < 1000; ++file) {
      // One call, where open and close would send two requests more.
      ASSERT_EQ(::mknodat(parent.get(), std::to_string(file).c_str(), S_IFREG | 0644, 0), 0);
    }
  }
  EXPECT_EQ(cache.stat("entries"), 1U);

  Descriptor file = create(cache / "new");
  ASSERT_EQ(write_all(file, "12"), 0);
  ASSERT_EQ(close_file(file), 0);
  EXPECT_FALSE(cache.has("pkg/99/999"));
  EXPECT_EQ(list(cache.root()), Names{"new"});

  // The daemon may still be clearing the group's records away.
  ASSERT_EQ(error_of(::fsync(open_file(cache / "new", O_RDONLY).get())), 0);
  cache.crash();
  cache.mount();
  EXPECT_EQ(list(cache.root()), Names{"new"});
  EXPECT_EQ(cache.stat("size"), 2U);
}

TEST(AtScale, FileWithVeryManyNamesIsPinnedRegroupedLoadedAndRemoved) {
  constexpr unsigned kNames = 15'000;
  Mount cache({"--group", "/pkg"});
  cache.put("draft/0", "x");
  for (unsigned i = 1; i < kNames; ++i) {
    ASSERT_EQ(hard_link(cache / "draft/0", cache / "draft" / std::to_string(i)), 0);
  }
  ASSERT_TRUE(run_lrufs({"pin", cache / "draft/7"}).ok());
  ASSERT_EQ(move(cache / "draft", cache / "pkg"), 0);
  cache.remount();
  ASSERT_TRUE(cache.command("clear").ok());
  EXPECT_EQ(status_of(cache / "pkg/14999").st_nlink, kNames);
  EXPECT_EQ(std::filesystem::remove_all(cache / "pkg"), kNames + 1);
  EXPECT_EQ(cache.stat("inodes"), 0U);
}

// The time grows with the square of the depth, so the daemon gets half of the usual stack.
TEST(AtScale, TreeTooDeepForRecursionMovesLoadsAndLeaves) {
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_STACK, &usual), 0);
  const rlimit half{4 * kMiB, usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_STACK, &half), 0);
  const absl::Cleanup restore = [&] { ::setrlimit(RLIMIT_STACK, &usual); };
  Mount cache({"--group", "/pkg"});
  Descriptor folder = open_file(cache.root(), O_PATH);
  for (int level = 0; level < 10'000; ++level) {
    ASSERT_EQ(::mkdirat(folder.get(), "d", 0755), 0);
    folder = Descriptor(::openat(folder.get(), "d", O_PATH));
  }
  folder.reset();
  ASSERT_EQ(move(cache / "d", cache / "pkg"), 0);
  cache.remount();
  ASSERT_TRUE(cache.command("clear").ok());
  EXPECT_EQ(list(cache.root()), Names{});
}

TEST(AtScale, LongestUnusedOfTooManyEmptiedDirectoriesGo) {
  constexpr int kMostEmptied = 65'536;
  const Mount cache({"--max-entries", "1", "--memory"});
  make_folder(cache / "never-filled");
  // The last directory keeps its symlink, and the first ten are too many.
  for (int i = 0; i < kMostEmptied + 11; ++i) {
    const Path folder = cache / std::to_string(i);
    ASSERT_EQ(::mkdir(folder.c_str(), 0755), 0);
    ASSERT_EQ(soft_link("target", folder / "link"), 0);
  }
  EXPECT_TRUE(eventually([&] { return !cache.has("9"); }));
  EXPECT_FALSE(cache.has("0"));
  EXPECT_TRUE(cache.has("10"));
  EXPECT_TRUE(cache.has("never-filled"));
}

}  // namespace
}  // namespace lrufs::test
