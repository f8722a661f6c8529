#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {
namespace {

using testing::ElementsAre;

class AdminCommands : public CacheTest {
 protected:
  Result<Cleared> clear(const ClearRequest& request) {
    return command([&](Admin& admin) { return admin.clear(request, {}); });
  }
  Result<Cleared> resize(const policy::LimitChanges& changes, const std::string& folder = "") {
    return command([&](Admin& admin) {
      return folder.empty() ? admin.resize(changes) : admin.set_quota(folder, changes);
    });
  }
  Result<std::string> pin(const std::string& path, Pin pin = Pin::kOn) {
    return command([&](Admin& admin) { return admin.pin(path, pin); });
  }
  Explanation explain(const std::string& path) {
    return command([&](Admin& admin) { return admin.explain(path); }).value();
  }
  Stats stats() {
    return command([](Admin& admin) { return admin.stats(); }).value();
  }
  Result<Paths> list(const std::string& path) {
    return command([&](Admin& admin) -> Result<Paths> {
      Paths paths;
      for (const Listing next = admin.list(path);;) {
        const auto batch = next();
        if (!batch) return fail(batch.error());
        if (batch->empty()) return paths;
        for (const EntryInfo& entry : *batch) paths.push_back(entry.path);
      }
    });
  }
  void put_many(const std::string& prefix, int count) {
    for (int index = 0; index < count; ++index) ASSERT_TRUE(put(prefix + std::to_string(index), 1));
  }
};

TEST_F(AdminCommands, ListMergesFoldersByUseAndPutsKeptEntriesLast) {
  open({}, "keep /k");
  ASSERT_TRUE(put("k", 1) && put("a/1", 1) && put("b/1", 1) && put("a/2", 1) && hit("a/1"));
  EXPECT_EQ(list(""), Paths({"b/1", "a/2", "a/1", "k"}));
  EXPECT_EQ(list("a"), Paths({"a/2", "a/1"}));
  EXPECT_EQ(list("absent").error().code, ENOENT);
}

TEST_F(AdminCommands, StatsGivesEachTopFolderAndTheRootItsOwnFigures) {
  open({});
  ASSERT_TRUE(put("a/x/1", 5) && put("b/1", 7) && put("loose", 1) && hit("a/x/1"));
  std::vector<std::tuple<std::string, std::uint64_t, std::uint64_t>> folders;
  for (const FolderStats& folder : stats().folders) {
    folders.emplace_back(folder.name, folder.size, folder.counters.hits);
  }
  EXPECT_THAT(folders,
              ElementsAre(std::tuple("b", 7, 0), std::tuple("a", 5, 1), std::tuple(".", 1, 0)));
}

TEST_F(AdminCommands, StatsOfVeryManyFoldersShowsTheLargest) {
  open({});
  for (int index = 0; index < 3000; ++index) {
    ASSERT_TRUE(put(std::to_string(index) + "/x", index == 2500 ? 9 : 1));
  }
  const Stats all = stats();
  EXPECT_EQ(all.folder_count, 3000U);
  ASSERT_EQ(all.folders.size(), 64U);
  EXPECT_EQ(all.folders.front().name, "2500");
}

TEST_F(AdminCommands, ExplainCountsWhatIsAheadAndNamesTheWriteThatEvicted) {
  open({.max_size = 9});
  ASSERT_TRUE(put("a", 2) && put("d/b", 3) && put("c", 4));
  const Explanation last = explain("c");
  EXPECT_EQ(last.entries_ahead, 2U);
  EXPECT_EQ(last.bytes_ahead, 5U);
  EXPECT_EQ(last.evictable_entries, 3U);
  ASSERT_TRUE(put("d/new", 1));
  EXPECT_EQ(explain("a").removal.value().by, "d/new");
}

TEST_F(AdminCommands, ExplainGivesTheRuleOfAGroupThatWasRejected) {
  open({.max_entry_size = 4}, "group /g/");
  ASSERT_TRUE(put("g/a", 3));
  ASSERT_FALSE(put("g/b", 3));
  const Explanation group = explain("g");
  EXPECT_EQ(group.removal.value().cause, Cause::kTooLarge);
  EXPECT_THAT(group.rules, ElementsAre(testing::HasSubstr("group /g/")));
}

TEST_F(AdminCommands, ResizeCountsExactlyWhatItEvictsOverManySlices) {
  open({});
  put_many("d/", 5000);
  const Cleared evicted = resize({.max_entries = 10}).value();
  EXPECT_EQ(evicted.entries, 4990U);
  EXPECT_EQ(evicted.bytes, 4990U);
  EXPECT_EQ(order().front(), "d/4990");
  config.limits = {};
  reopen();
  EXPECT_EQ(stats().limits.max_entries, 10U);
}

TEST_F(AdminCommands, SmallerEntryLimitEvictsOnlyWhatIsPastIt) {
  open({});
  ASSERT_TRUE(put("old", 1) && put("d/large", 9) && put("new", 1));
  ASSERT_TRUE(resize({.max_size = 5}));
  EXPECT_EQ(order(), Paths({"old", "new"}));
}

TEST_F(AdminCommands, QuotaEvictsOnlyInItsFolderOutranksARuleAndIsRemembered) {
  open({}, "quota /d/=100B");
  ASSERT_TRUE(put("other", 4) && put("d/1", 4) && put("d/2", 4));
  EXPECT_EQ(resize({.max_size = 5}, "d").value().entries, 1U);
  reopen();
  ASSERT_TRUE(put("d/3", 4));
  EXPECT_EQ(order(), Paths({"other", "d/3"}));
  EXPECT_EQ(resize({.max_entries = 1}, "d").error().code, EINVAL);
  EXPECT_EQ(resize({.max_size = 5}, "other").error().code, ENOTDIR);
}

TEST_F(AdminCommands, ClearSparesWhatIsOpenOrKeptAndWhatIsElsewhere) {
  open({}, "keep k");
  ASSERT_TRUE(put("d/k", 1) && put("d/open", 2) && put("d/x", 4) && put("y", 8));
  ASSERT_TRUE(open_file("d/open", O_RDONLY));
  for (const bool dry_run : {true, false}) {
    const Cleared cleared = clear({.path = "d", .dry_run = dry_run}).value();
    EXPECT_EQ(std::tuple(cleared.entries, cleared.bytes, cleared.spared), std::tuple(1, 4, 2));
    EXPECT_EQ(has("d/x"), dry_run);
  }
  EXPECT_TRUE(has("y"));
}

TEST_F(AdminCommands, ClearReachesAFileThatTwoGroupsShare) {
  open({}, "group /*/");
  ASSERT_TRUE(put("a/x", 5) && link("a/x", "b/x") && link("a/x", "loose"));
  ASSERT_TRUE(clear({}));
  finish_work();
  EXPECT_EQ(total(), policy::Usage());
}

TEST_F(AdminCommands, ClearLeavesNoEmptyFolderButThoseOfFlatCaches) {
  open({}, "split /flat/", policy::DefaultRules::kOn);
  ASSERT_TRUE(put("sdk/lib/a", 1) && put("flat/0/a", 1));
  ASSERT_TRUE(clear({}));
  EXPECT_FALSE(has("sdk"));
  EXPECT_TRUE(has("flat/0"));
}

TEST_F(AdminCommands, PinOfAFolderKeepsAllBeneathAndUnpinRestoresItsPlaces) {
  open({.max_entries = 4});
  ASSERT_TRUE(put("d/1", 1) && put("a", 1) && put("d/e/2", 1));
  EXPECT_EQ(pin("d"), "d");
  ASSERT_TRUE(put("b", 1) && put("c", 1));
  reopen();
  EXPECT_EQ(order(), Paths({"b", "c"}));
  EXPECT_EQ(pin("d/1", Pin::kOff).error().code, EALREADY);
  ASSERT_TRUE(pin("d", Pin::kOff));
  EXPECT_EQ(order(), Paths({"d/1", "d/e/2", "b", "c"}));
}

TEST_F(AdminCommands, PinInsideAGroupIsTheGroups) {
  open({}, "group /g/");
  ASSERT_TRUE(put("g/d/x", 1));
  EXPECT_EQ(pin("g/d/x"), "g");
  EXPECT_EQ(order(), Paths());
}

TEST_F(AdminCommands, PinOutlastsALinkIntoAGroupAndAnOversizedSidecar) {
  open({.max_entries = 3, .max_entry_size = 8}, "group /g/\nsidecar *-wal");
  ASSERT_TRUE(put("weights", 4) && pin("weights") && link("weights", "g/copy"));
  EXPECT_EQ(put("weights-wal", 9).error().code, EFBIG);
  put_many("", 5);
  finish_work();
  EXPECT_TRUE(has("weights"));
  EXPECT_FALSE(has("g"));
}

TEST_F(AdminCommands, LinkTargetReadsALongTargetFromTheStoreAndIsNoUse) {
  open({});
  const std::string target(3000, 't');
  ASSERT_TRUE(symlink("link", target) && put("x", 1));
  reopen();
  EXPECT_EQ(node("link").target(), nullptr);
  EXPECT_EQ(command([](Admin& admin) { return admin.link_target("link"); }), target);
  EXPECT_EQ(order(), Paths({"link", "x"}));
}

}  // namespace
}  // namespace lrufs::cache
