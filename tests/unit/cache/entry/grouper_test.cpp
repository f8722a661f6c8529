// What is one entry, and what is kept, follows from the tree and the rules alone.

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/unit/cache/jobs_fixture.h"

namespace lrufs::cache {
namespace {

class Roles : public JobsTest {
 protected:
  // Makes the names in each order, and takes `passing` away again.
  void in_every_order(Paths paths, const Paths& passing, const std::function<void()>& check) {
    std::ranges::sort(paths);
    do {
      job(paths);
      for (const std::string& path : passing) ASSERT_TRUE(remove(path));
      SCOPED_TRACE(testing::PrintToString(paths));
      check();
      expect_sums_to_be_true();
      for (const std::string& path : paths) std::ignore = remove(path);
    } while (std::ranges::next_permutation(paths).found);
  }
};

TEST_F(Roles, SettingIsKeptUnlessAMarkerIsAboveItNow) {
  mount();
  const Paths paths{"c/.git", "c/.m2/settings.xml", "c/x"};
  in_every_order(paths, {}, [&] { EXPECT_FALSE(is_kept(node("c/.m2/settings.xml"))); });
  in_every_order(paths, {"c/.git"}, [&] { EXPECT_TRUE(is_kept(node("c/.m2/settings.xml"))); });
}

TEST_F(Roles, SeriesIsJoinedWhileItsMarkerIsThere) {
  mount({}, "stem *.data *.lock\nseries *.lock");
  const Paths paths{"r.data", "r_0.data", "r_0.lock"};
  in_every_order(paths, {}, [&] { EXPECT_EQ(total().entries, 1U); });
  in_every_order(paths, {"r_0.lock"}, [&] { EXPECT_EQ(total().entries, 2U); });
}

TEST_F(Roles, FileIsInAStemOnlyWhileItHasASidecar) {
  mount();
  const Paths paths{"db", "db-wal", "db-shm"};
  in_every_order(paths, {"db-wal"}, [&] { EXPECT_EQ(total().entries, 1U); });
  in_every_order(paths, {"db-wal", "db-shm"},
                 [&] { EXPECT_EQ(entry_of(node("db")), &node("db")); });
}

TEST_F(Roles, MarkerHoldsAFolderTogetherAgainOnceWhatAUserSplitHasGone) {
  mount({}, "split *.flat");
  const Paths paths{"repo/.git", "repo/a", "repo/b.flat"};
  in_every_order(paths, {}, [&] { EXPECT_EQ(order().size(), 3U); });
  in_every_order(paths, {"repo/b.flat"}, [&] { EXPECT_EQ(order(), Paths{"repo"}); });
}

TEST_F(Roles, FileGoesWithItsOnlySidecarIfThatIsRejected) {
  mount({.max_entry_size = 15});
  job({"db"});
  EXPECT_EQ(put("db-wal", 10).error().code, EFBIG);
  EXPECT_EQ(order(), Paths());
}

TEST_F(Roles, ExplainLeavesOutARuleThatAnotherOverrides) {
  mount();
  job({"repo/.git/HEAD", "repo/.cargo/config.toml"});
  EXPECT_THAT(explain("repo/.cargo/config.toml").rules,
              testing::ElementsAre("marker .git (default)"));
}

TEST_F(Roles, FolderThatIsWrappedAgainAndAgainLeavesEachDirectoryListedOnce) {
  constexpr std::size_t kWraps = 150;
  mount();
  job({"t/file"});
  for (std::size_t count = 0; count < kWraps; ++count) {
    ASSERT_TRUE(rename("t", "u/t") && rename("u", "t"));
  }
  EXPECT_LE(parts().stale.all().size(), kWraps);
  finish_work();
  EXPECT_EQ(order(), Paths{"t"});
}

}  // namespace
}  // namespace lrufs::cache
