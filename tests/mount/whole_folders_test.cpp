// Folders that no rule speaks of: which are one value, and which are collections. What needs time
// to pass is tested without a mount, on a clock of the test's own.

#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <list>
#include <random>
#include <thread>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

using testing::HasSubstr;

class WholeFolders : public testing::Test {
 protected:
  // Writes a byte to each name, from a process that then exits.
  void job(const Args& names) const {
    const Outcome outcome = Process::fork([&] {
                              put_each(cache_, names);
                              return 0;
                            }).wait();
    ASSERT_TRUE(outcome.ok()) << outcome;
  }

  void limit(const std::string& size) const {
    const Outcome resized = cache_.command("resize", {"--max-size", size});
    ASSERT_TRUE(resized.ok()) << resized;
  }

  void evict_one() const {
    limit(std::to_string(cache_.stat("size") - 1) + "B");
    limit("1G");
  }

  [[nodiscard]] std::string explain(const Path& name) const {
    return run_lrufs({"explain", cache_ / name}).out;
  }

  Mount cache_;
};

TEST_F(WholeFolders, OutermostThatWasFilledInOneGoLeavesWithItsDirectory) {
  job({"sdk/bin/cc", "sdk/share/a", "sdk/share/b", "other"});
  EXPECT_EQ(cache_.order(), (Order{"sdk", "other"}));
  EXPECT_EQ(cache_.stat("entries"), 4U);
  EXPECT_THAT(explain("sdk/share/a"), HasSubstr("because it was filled in one go"));
  evict_one();
  EXPECT_EQ(list(cache_.root()), Names{"other"});
  EXPECT_THAT(explain("sdk/share/a"), HasSubstr("sdk (3 B)"));
}

TEST_F(WholeFolders, ReadingOneFileKeepsAllAcrossARemount) {
  job({"sdk/LICENSE", "sdk/cc", "other"});
  cache_.get("sdk/cc");
  cache_.remount();
  evict_one();
  EXPECT_EQ(cache_.files(), (Names{"sdk/LICENSE", "sdk/cc"}));
}

TEST_F(WholeFolders, OpenFileHoldsAll) {
  job({"sdk/LICENSE", "sdk/cc"});
  const Descriptor file = open_file(cache_ / "sdk/cc", O_RDONLY);
  job({"other"});
  evict_one();
  EXPECT_EQ(cache_.files(), (Names{"sdk/LICENSE", "sdk/cc"}));
}

TEST_F(WholeFolders, AreWholeAfterACrash) {
  job({"sdk/a", "sdk/sub/b", "other"});
  ASSERT_EQ(::fsync(open_file(cache_ / "other", O_WRONLY).get()), 0);
  cache_.crash();
  cache_.mount();
  EXPECT_EQ(cache_.files(), (Names{"other", "sdk/a", "sdk/sub/b"}));
  evict_one();
  EXPECT_EQ(list(cache_.root()), Names{"other"});
}

TEST_F(WholeFolders, RenamedIntoPlaceIsWholeWhileItsWriterRuns) {
  put_each(cache_, {"tool/draft/a", "tool/draft/b"});
  ASSERT_EQ(move(cache_ / "tool/draft", cache_ / "tool/package"), 0);
  put_each(cache_, {"tool/other"});
  EXPECT_THAT(explain("tool/package/a"), HasSubstr("renamed into place"));
  evict_one();
  EXPECT_EQ(list(cache_ / "tool"), Names{"other"});
}

TEST_F(WholeFolders, RunningWriterSeesExactLruAlsoAfterARemount) {
  put_each(cache_, {"flat/a", "flat/b", "flat/c"});
  cache_.get("flat/a");
  cache_.remount();
  EXPECT_EQ(cache_.order(), (Order{"flat/b", "flat/c", "flat/a"}));
  EXPECT_THAT(explain("flat/a"), HasSubstr("a process that is filling it still runs"));
}

TEST_F(WholeFolders, JobThatLosesItsOwnFilesIsWarnedOfAndLeavesACollection) {
  limit("3B");
  job({"flat/a", "flat/b", "flat/c", "flat/d"});
  const std::string warning = "still filling flat lost its own files";
  EXPECT_THAT(cache_.command("stats").out, HasSubstr(warning));
  cache_.remount();
  EXPECT_THAT(cache_.log(), HasSubstr(warning));
  EXPECT_EQ(cache_.order(), (Order{"flat/b", "flat/c", "flat/d"}));
  EXPECT_THAT(explain("flat"), HasSubstr("it lost a file while it was being filled"));
}

TEST_F(WholeFolders, OneThatFillsEitherLimitStillTakesANewFile) {
  for (const Args& flags : {Args{"--max-size", "3B"}, {"--max-size", "1G", "--max-entries", "3"}}) {
    cache_.remount(flags);
    job({"flat/a", "flat/b", "flat/c"});
    job({"flat/d"});
    EXPECT_EQ(cache_.files(), (Names{"flat/b", "flat/c", "flat/d"}));
    std::filesystem::remove_all(cache_ / "flat");
  }
}

TEST_F(WholeFolders, NeverCauseEfbig) {
  cache_.remount({"--max-entry-size", "2B"});
  job({"sdk/a", "sdk/b", "sdk/c"});
  cache_.remount();
  EXPECT_EQ(cache_.files(), (Names{"sdk/a", "sdk/b", "sdk/c"}));
}

TEST_F(WholeFolders, MarkerMakesOneWholeWhileItsWriterRunsAndUntilItIsRemoved) {
  put_each(cache_, {"env/a", "env/pyvenv.cfg", "env/b"});
  EXPECT_EQ(cache_.order(), Order{"env"});
  EXPECT_THAT(explain("env/a"), HasSubstr("marker pyvenv.cfg (default)"));
  ASSERT_EQ(erase(cache_ / "env/pyvenv.cfg"), 0);
  EXPECT_EQ(cache_.order(), (Order{"env/a", "env/b"}));
}

TEST_F(WholeFolders, MarkerOfASubfolderMakesOnlyItsParentWholeAndNeverTheRoot) {
  put_each(cache_, {"r/library/a/DESCRIPTION", "r/library/a/Meta/x", "r/library/b", "r/other",
                    "top/DESCRIPTION", "top/Meta/x"});
  EXPECT_EQ(cache_.order(), (Order{"r/library", "r/other", "top"}));
  EXPECT_THAT(explain("r/library/b"), HasSubstr("marker */DESCRIPTION */Meta/ (default)"));
  std::filesystem::rename(cache_ / "r/library/a", cache_ / "a");
  EXPECT_THAT(cache_.order(), testing::Contains("r/library/b"));
}

TEST_F(WholeFolders, UsersSplitOutranksAMarkerAndPartsTheFoldersAbove) {
  cache_.remount({"--split", "flat/"});
  job({"tool/flat/.git/HEAD", "tool/flat/a", "tool/sdk/a", "tool/sdk/b"});
  EXPECT_EQ(cache_.order(), (Order{"tool/flat/.git/HEAD", "tool/flat/a", "tool/sdk"}));
}

TEST_F(WholeFolders, KeptFileStaysWhenTheRestLeaves) {
  job({".m2/settings.xml", ".m2/repository/a", ".m2/repository/b", "other"});
  evict_one();
  EXPECT_EQ(cache_.files(), (Names{".m2/settings.xml", "other"}));
  EXPECT_FALSE(cache_.has(".m2/repository"));
}

TEST_F(WholeFolders, CloneTakesAlongWhatOnlyLooksLikeASetting) {
  for (const bool remounts : {false, true}) {
    job({"repo/.git/HEAD", "repo/.cargo/config.toml", "repo/.cargo/bin/x", "repo/cache.db"});
    if (remounts) cache_.remount();
    ASSERT_TRUE(cache_.command("clear").ok());
    EXPECT_EQ(list(cache_.root()), Names{}) << remounts;
  }
}

TEST_F(WholeFolders, ClearLeavesNoShellButTheFoldersOfAFlatCache) {
  cache_.remount({"--split", "flat/"});
  job({"tagged/CACHEDIR.TAG", "tagged/a", "flat/a"});
  put_each(cache_, {"unfinished/sub/a"});
  ASSERT_TRUE(cache_.command("clear").ok());
  EXPECT_EQ(list(cache_.root()), Names{"flat"});
  EXPECT_EQ(cache_.files(), Names{});
}

TEST_F(WholeFolders, GroupThatIsTooLargeEvictsNoMoreThanTheEntryLimitAndIsExplained) {
  cache_.remount({"--max-size", "6B", "--max-entry-size", "2B"});
  put_fillers(cache_, 6);
  put_each(cache_, {"datasets--a--b/one", "datasets--a--b/two"});
  EXPECT_EQ(cache_.try_put("datasets--a--b/three", "x"), EFBIG);
  ASSERT_TRUE(eventually([&] { return !cache_.has("datasets--a--b"); }));
  EXPECT_EQ(cache_.files(), (Names{"filler2", "filler3", "filler4", "filler5"}));
  for (const char* name : {"datasets--a--b", "datasets--a--b/one", "datasets--a--b/three"}) {
    EXPECT_THAT(explain(name), testing::AllOf(HasSubstr("rejected  datasets--a--b "),
                                              HasSubstr("too large for one entry"),
                                              HasSubstr("group datasets--*/ (default)")));
  }
}

// A cache of files in 16 shards, and an exact LRU cache of the same size beside it.
class SkewedTrace {
 public:
  static constexpr std::size_t kCapacity = 100;

  // Makes requests from a process of their own, and puts what they miss.
  void run(const Mount& cache, int requests) {
    Args names;
    for (int count = 0; count < requests; ++count) {
      const auto key = static_cast<int>(std::pow(1000, std::uniform_real_distribution()(random_)));
      names.push_back("shards/" + std::to_string(key % 16) + "/" + std::to_string(key));
      exact_hits_ += exact_.remove(key);
      exact_.push_front(key);
      if (exact_.size() > kCapacity) exact_.pop_back();
    }
    const Outcome outcome = Process::fork([&] {
                              for (const std::string& name : names) {
                                if (!cache.get(name)) cache.put(name, "x");
                              }
                              return 0;
                            }).wait();
    ASSERT_TRUE(outcome.ok()) << outcome;
    requests_ += requests;
  }

  void expect_hit_rate_within_a_point(const Mount& cache) const {
    EXPECT_NEAR(static_cast<double>(cache.stat("hits")) / requests_,
                static_cast<double>(exact_hits_) / requests_, 0.01);
  }

 private:
  std::mt19937 random_{1};
  std::list<int> exact_;
  std::size_t exact_hits_ = 0;
  int requests_ = 0;
};

TEST_F(WholeFolders, ShardsThatSuccessiveProcessesFillHitAsUnderExactLru) {
  limit(std::to_string(SkewedTrace::kCapacity) + "B");
  SkewedTrace trace;
  for (int run = 0; run < 30; ++run) trace.run(cache_, 100);
  trace.expect_hit_rate_within_a_point(cache_);
}

TEST_F(WholeFolders, StayWhileAProgramThatReadThemRunsAndExplainNamesIt) {
  limit("6B");
  job({"env/a", "env/b"});
  Gate has_read;
  Process program = Process::fork([&] {
    cache_.get("env/a");
    has_read.open();
    return ::pause();
  });
  ASSERT_TRUE(has_read.wait());
  put_fillers(cache_, 12);
  EXPECT_THAT(explain("env/b"), HasSubstr("held by   process " + std::to_string(program.pid())));
  EXPECT_THAT(explain("env/b"), HasSubstr("0 of the 3 later goes, and 0 B of the 2 B"));
  program.kill();
  program.wait();
  put_each(cache_, {"one more"});
  EXPECT_FALSE(cache_.has("env"));
}

}  // namespace
}  // namespace lrufs::test
