// Limits and quotas hold, however bytes and names come.

#include "tests/unit/cache/jobs_fixture.h"

namespace lrufs::cache {
namespace {

class Bounds : public JobsTest {
 protected:
  [[nodiscard]] std::uint32_t entries_in(const std::string& folder) const {
    return node(folder).directory().sums().total.entries;
  }
  // As an O_PATH descriptor does.
  InodeNumber known(const std::string& path) {
    parts().tree.looked_up(node(path));
    return node(path).number;
  }
};

TEST_F(Bounds, FinishedFilesThatGrowSideBySideShareTheLimitOrQuota) {
  mount({.max_size = 100}, "quota /q/=50B");
  for (const auto& [folder, limit] : {std::pair("q/", 50U), std::pair("", 100U)}) {
    const Paths paths{std::string(folder) + "a", std::string(folder) + "b"};
    job(paths);
    const Opened first = open_file(paths[0], O_WRONLY).value();
    const Opened second = open_file(paths[1], O_WRONLY).value();
    EXPECT_TRUE(append(first, limit - 25));
    EXPECT_EQ(append(second, 6).error().code, ENOSPC);
    EXPECT_TRUE(append(second, 5) && close(first) && close(second));
    EXPECT_EQ(total().bytes, limit);
  }
}

TEST_F(Bounds, RemovedFileThatIsOpenedAgainCountsTowardItsQuota) {
  mount({.max_size = 100}, "quota /*/=30B");
  job({"first/t", "second/a"});
  const InodeNumber file = known("first/t");
  ASSERT_TRUE(remove("first/t"));
  for (int opens = 0; opens < 2; ++opens) {
    const Opened again = open_node(file, O_WRONLY).value();
    EXPECT_EQ(append(again, 21).error().code, EFBIG);
    EXPECT_TRUE(close(again));
  }
  ASSERT_TRUE(remove("first"));
  EXPECT_EQ(open_node(file, O_WRONLY).error().code, ESTALE);
  EXPECT_EQ(open_node(file, O_WRONLY).error().code, ENOENT);
}

TEST_F(Bounds, EvictedFileThatIsOpenedAgainCountsTowardItsQuota) {
  mount({.max_size = 100}, "quota /*/=10B");
  job({"first/t"});
  const InodeNumber file = known("first/t");
  job({"first/u"});
  EXPECT_EQ(open_node(file, O_WRONLY).error().code, ESTALE);
  EXPECT_EQ(append(open_node(file, O_WRONLY).value(), 11).error().code, EFBIG);
}

TEST_F(Bounds, RemovedFileDoesNotOpenAgainWithoutRoom) {
  mount({.max_size = 10});
  job({"old"});
  const InodeNumber file = known("old");
  ASSERT_TRUE(remove("old") && put("new", 10) && open_file("new", O_RDONLY));
  EXPECT_EQ(open_node(file, O_RDONLY).error().code, ESTALE);
  EXPECT_EQ(total().bytes, 10U);
}

TEST_F(Bounds, NamesOfAnyKindInOneQuotaPushOutNoOther) {
  for (const mode_t type : {S_IFREG, S_IFLNK, S_IFDIR, S_IFIFO}) {
    SCOPED_TRACE(type);
    config.store.folder = scratch / std::to_string(type);
    mount({.max_inodes = 20}, "quota /*/=100B");
    job({"quiet/a", "quiet/b", "quiet/c"});
    for (const std::string& name : others(40)) {
      std::ignore = make("busy/" + name, {type, 0, type == S_IFLNK ? "target" : ""});
    }
    finish_work();
    EXPECT_EQ(entries_in("quiet"), 3U);
    EXPECT_EQ(total().inodes, 20U);
  }
}

TEST_F(Bounds, QuotaWithTheMostEntriesPaysForAThirdsWrite) {
  mount({.max_entries = 7}, "quota /team/=500B\nquota /team/*/=100B");
  job({"team/old/a", "team/old/b", "team/many/a", "team/many/b", "team/many/c", "team/many/d"});
  job({"team/new/a", "team/new/b"});
  EXPECT_EQ(std::pair(entries_in("team/old"), entries_in("team/many")), std::pair(2U, 3U));
}

TEST_F(Bounds, UncountedBytesOfSeveralQuotasEvictInThose) {
  mount({.max_size = 60, .max_entry_size = 10}, "quota /*/=20B");
  job({"quiet/a", "quiet/b", "one/a", "one/b", "two/a", "two/b"});
  for (const char* path : {"one/new", "two/new"}) {
    ASSERT_TRUE(append(open_file(path, O_WRONLY | O_CREAT).value(), 10));
  }
  EXPECT_EQ(entries_in("quiet"), 2U);
}

TEST_F(Bounds, EveryCloseTellsOfAFileThatHasNoRoom) {
  mount({.max_entries = 1}, "keep kept");
  const Opened file = open_file("new", O_WRONLY | O_CREAT).value();
  ASSERT_TRUE(put("kept", 1));
  as(processes->start(), [&] { EXPECT_EQ(close(file).error().code, ENOSPC); });
  EXPECT_FALSE(has("new"));
}

TEST_F(Bounds, TetheredSymlinkWithThreeNamesIsEvicted) {
  mount({.max_entries = 1});
  ASSERT_TRUE(symlink("wheels-v1/a", "nothing"));
  ASSERT_TRUE(link("wheels-v1/a", "b") && link("wheels-v1/a", "c") && put("x", 1));
  reopen();
  EXPECT_EQ(order(), Paths{"x"});
}

}  // namespace
}  // namespace lrufs::cache
