// What is a use of an entry and what is not, and how long the order lasts.

#include <sys/statvfs.h>
#include <unistd.h>
#include <algorithm>
#include <random>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

// Starts with the line link, a, b, and a symlink that points at nothing.
class Use : public testing::Test {
 protected:
  Use() {
    EXPECT_EQ(soft_link("nothing", cache_ / "link"), 0);
    put_each(cache_, {"a", "b"});
  }

  // The order after the script has run.
  Order after(const std::string& script) const {
    const Outcome outcome = cache_.shell(script);
    EXPECT_TRUE(outcome.ok()) << script << "\n" << outcome;
    return cache_.order();
  }

  Mount cache_;
};

TEST_F(Use, OpeningIsOneEvenWithoutReading) {
  EXPECT_EQ(after(": <a"), (Order{"link", "b", "a"}));
  EXPECT_EQ(after(": >>b"), (Order{"link", "a", "b"}));
}

TEST_F(Use, OpeningIsOneEachTimeThoughTheKernelHasTheData) {
  EXPECT_EQ(after("cat a b a b a"), (Order{"link", "b", "a"}));
}

TEST_F(Use, SettingTimesIsOneWhateverTheTimes) {
  const timespec long_ago[2] = {{1, 0}, {1, 0}};
  ASSERT_EQ(error_of(::utimensat(AT_FDCWD, (cache_ / "a").c_str(), long_ago, 0)), 0);
  EXPECT_EQ(cache_.order(), (Order{"link", "b", "a"}));
  EXPECT_EQ(after("touch -h link"), (Order{"b", "a", "link"}));
}

TEST_F(Use, HardLinkingIsOne) {
  EXPECT_EQ(after("ln a alias && rm alias"), (Order{"link", "b", "a"}));
}

TEST_F(Use, ReadingOrFollowingASymlinkIsOneEachTime) {
  for (const std::string script : {"readlink link", "! test -e link", "ls -l", "readlink link"}) {
    EXPECT_EQ(after("cat a b && " + script), (Order{"a", "b", "link"})) << script;
  }
}

TEST_F(Use, ClosingAWrittenFileIsOne) {
  Descriptor file = open_file(cache_ / "a", O_WRONLY);
  ASSERT_EQ(write_all(file, "x"), 0);
  cache_.get("b");
  ASSERT_EQ(close_file(file), 0);
  EXPECT_EQ(cache_.order(), (Order{"link", "b", "a"}));
}

TEST_F(Use, ReadingAndClosingAnOpenFileIsNone) {
  Descriptor file = open_file(cache_ / "a", O_RDONLY);
  cache_.get("b");
  read_all(file);
  ASSERT_EQ(close_file(file), 0);
  EXPECT_EQ(cache_.order(), (Order{"link", "a", "b"}));
}

TEST_F(Use, StatListingAndChmodAreNone) {
  EXPECT_EQ(after("stat a && ls && find . -size +0 && du && chmod 600 a && chown $UID a"),
            (Order{"link", "a", "b"}));
}

TEST_F(Use, ReadingWithNoatimeIsNone) {
  const timespec before = status_of(cache_ / "a").st_atim;
  EXPECT_EQ(read_all(open_file(cache_ / "a", O_RDONLY | O_NOATIME)), value_of("a", 1));
  EXPECT_EQ(after("ls"), (Order{"link", "a", "b"}));
  EXPECT_EQ(status_of(cache_ / "a").st_atim.tv_nsec, before.tv_nsec);
}

TEST_F(Use, RenamingIsNone) {
  EXPECT_EQ(after("mkdir d && mv a d/c && mv d e"), (Order{"link", "e", "b"}));
  ASSERT_EQ(move(cache_ / "link", cache_ / "b"), 0);
  EXPECT_EQ(cache_.order(), (Order{"b", "e"}));
}

TEST_F(Use, CommandsAndDotFilesAreNone) {
  EXPECT_TRUE(cache_.command("stats").ok());
  EXPECT_TRUE(run_lrufs({"explain", cache_ / "a"}).ok());
  EXPECT_TRUE(run_lrufs({"explain", cache_ / "link"}).ok());
  EXPECT_EQ(after("cat .lrufs/*"), (Order{"link", "a", "b"}));
}

TEST_F(Use, OpeningSetsTheAccessTimeThatListingsShow) {
  ASSERT_TRUE(cache_.shell("rm link && touch -d 2001-01-01 a && touch -d 2002-01-01 b").ok());
  EXPECT_EQ(cache_.shell("ls -tu").out, "b\na\n");
  cache_.get("a");
  EXPECT_EQ(cache_.shell("ls -tu").out, "a\nb\n");
  EXPECT_EQ(cache_.shell("ls -t").out, "b\na\n");
}

// Fills the cache and uses its files in a shuffled order, which it returns.
Order use_in_random_order(const Mount& cache, unsigned seed) {
  Order names;
  for (int i = 0; i < 300; ++i) names.push_back(std::to_string(i % 7) + "/" + std::to_string(i));
  if (!cache.has(names[0])) put_each(cache, names);
  std::ranges::shuffle(names, std::mt19937(seed));
  for (const std::string& name : names) cache.get(name);
  return names;
}

TEST(LastingOrder, SurvivesEachRemountExactly) {
  Mount cache;
  for (unsigned seed = 0; seed < 3; ++seed) {
    const Order used = use_in_random_order(cache, seed);
    cache.remount();
    EXPECT_EQ(cache.order(), used);
  }
}

TEST(LastingOrder, SurvivesACrashFiveSecondsLater) {
  Mount cache;
  const Order used = use_in_random_order(cache, 1);
  std::this_thread::sleep_for(std::chrono::seconds(5));  // the promise itself is one of time
  cache.crash();
  cache.mount();
  EXPECT_EQ(cache.order(), used);
}

TEST(Uses, ClosingAfterFallocateIsOne) {
  const Mount cache;
  Descriptor file = create(cache / "a");
  cache.put("b", "1");
  ASSERT_EQ(error_of(::fallocate(file.get(), 0, 0, 1)), 0);
  close_file(file);
  EXPECT_EQ(cache.order(), (Order{"b", "a"}));
}

}  // namespace
}  // namespace lrufs::test
