#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fs/cli/import/copier.h"
#include "fs/cli/import/fit.h"
#include "fs/cli/import/plan.h"
#include "tests/support/files.h"

namespace lrufs::cli {
namespace {

class ImportPlanning : public testing::Test {
 protected:
  void add(const std::string& name, time_t used, const std::string& value = "1") {
    test::put(source_ / name, value);
    const std::array<timespec, 2> times{{{used, 0}, {1, 0}}};
    ASSERT_EQ(::utimensat(AT_FDCWD, (source_ / name).c_str(), times.data(), 0), 0);
  }

  ImportPlan plan(const std::string& user_rules, const std::string& target = "") {
    auto rules = policy::Rules::compile(user_rules, policy::DefaultRules::kOn, "/cache").value();
    return plan_import(root_, target, rules, [](const auto&) { return Result<>(); }).value();
  }

  // Each bundle as its paths with spaces between them.
  static std::vector<std::string> bundles_of(const ImportPlan& plan) {
    std::vector<std::string> bundles;
    for (const Bundle& bundle : plan.bundles) {
      std::string& text = bundles.emplace_back();
      for (const SourceItem& item : bundle.items) text += (text.empty() ? "" : " ") + item.path;
    }
    return bundles;
  }

  static control::Room room_for(std::uint64_t bytes, std::uint64_t entry_bytes) {
    return {bytes, policy::kUnlimited, policy::kUnlimited, entry_bytes};
  }

  test::Scratch source_;
  Directory root_ = Directory::open_root(source_.path(), Directory::IfAbsent::kFail).value();
};

TEST_F(ImportPlanning, AnEntryOfSeveralFilesGoesByItsLatestUse) {
  add("pkgs/a/old", 10);
  add("pkgs/a/new", 60);
  add("k-cache", 20);
  add("k-atime", 50);
  add("db", 40);
  add("db-wal", 5);
  add("plain", 30);
  std::filesystem::create_hard_link(source_ / "plain", source_ / "pkgs/alias");
  EXPECT_THAT(bundles_of(plan("group pkgs/*/")),
              testing::ElementsAre("pkgs/alias plain", "db db-wal", "k-atime k-cache",
                                   "pkgs/a pkgs/a/new pkgs/a/old"));
}

TEST_F(ImportPlanning, ASeriesIsOneEntryOnlyWithItsMarkers) {
  add("run_0.data", 10);
  add("run_0.lock", 10);
  add("run_1.data", 10);
  add("run_1.lock", 10);
  add("run_2.data", 20);
  EXPECT_THAT(bundles_of(plan("stem *.data *.lock\nseries *.lock")),
              testing::ElementsAre("run_0.data run_0.lock run_1.data run_1.lock", "run_2.data"));
}

TEST_F(ImportPlanning, RulesSeeThePathInTheCache) {
  add("a/x", 10);
  add("a/y", 10);
  EXPECT_EQ(plan("group pkgs/*").bundles.size(), 2U);
  EXPECT_EQ(plan("group pkgs/*", "pkgs").bundles.size(), 1U);
}

TEST_F(ImportPlanning, AMarkerOutranksADefaultSplitButNotAUsers) {
  add("t/repo/.git/HEAD", 10);
  add("t/repo/out/0/1/" + std::string(38, 'e'), 10);
  EXPECT_THAT(plan("").collections,
              testing::ElementsAre("", "t", "t/repo/out", "t/repo/out/0", "t/repo/out/0/1"));
  EXPECT_THAT(plan("split out/").collections, testing::Contains("t/repo"));
}

TEST_F(ImportPlanning, AMarkerOfASubfolderHoldsItsParentTogether) {
  for (const char* name : {"a/DESCRIPTION", "a/Meta/x", "models--a--b/x", "models--a--c/x"}) {
    add(std::string("r/library/") + name, 10);
  }
  EXPECT_THAT(plan("").collections, testing::ElementsAre("", "r"));
}

TEST_F(ImportPlanning, AWholeFolderIsCopiedWithoutAnotherInBetween) {
  for (const char* name : {"one/a", "two/a"}) add(name, 10);
  for (const char* name : {"one/b", "two/b"}) add(name, 20);
  EXPECT_THAT(bundles_of(plan("")), testing::ElementsAre("one/a", "one/b", "two/a", "two/b"));
}

TEST_F(ImportPlanning, TrimmingSparesTheKeptAndTheRecent) {
  add("tool.conf", 10);
  add("older", 20);
  add("old", 30, "123");
  add("recent", 40, "12");
  add("huge", 50, "12345");
  ImportPlan trimmed = plan("keep *.conf");
  EXPECT_THAT(require_fit(trimmed, room_for(4, 4)).error().message, testing::HasSubstr("12 B"));
  EXPECT_THAT(require_fit(trimmed, room_for(12, 4)).error().message, testing::StartsWith("huge"));
  EXPECT_TRUE(require_fit(trimmed, room_for(12, 5)));
  EXPECT_EQ(trim_to_fit(trimmed, room_for(4, 4)), 3U);
  EXPECT_THAT(bundles_of(trimmed), testing::ElementsAre("tool.conf", "recent"));
}

TEST_F(ImportPlanning, TrimmingTakesAFolderThatWasFilledInOneGoWholeOrNotAtAll) {
  add("new/unread", 1);
  add("new/read", 50);
  add("old/a", 30);
  add("old/sub/b", 40);
  add("too-large/a", 60, "123");
  add("too-large/b", 60, "123");
  std::filesystem::create_hard_link(source_ / "new/unread", source_ / "old/link");
  ImportPlan trimmed = plan("");
  EXPECT_EQ(trim_to_fit(trimmed, room_for(3, 3)), 4U);
  EXPECT_THAT(bundles_of(trimmed), testing::ElementsAre("new/unread", "new/read"));
  ASSERT_EQ(trimmed.folders.size(), 1U);
  EXPECT_EQ(trimmed.folders[0].path, "new");
}

TEST_F(ImportPlanning, TrimmingTakesTheRecentFilesOfAFolderThatARuleSplits) {
  const std::string result = "tool/ccache/0/1/" + std::string(38, 'e');
  add("tool/ccache/0/2/" + std::string(38, 'e'), 10);
  add("tool/flat/old", 20);
  add(result, 30);
  add("tool/flat/new", 40);
  ImportPlan trimmed = plan("split flat/");
  EXPECT_EQ(trim_to_fit(trimmed, room_for(2, 2)), 2U);
  EXPECT_THAT(bundles_of(trimmed), testing::ElementsAre(result, "tool/flat/new"));
}

TEST_F(ImportPlanning, TrimmingLeavesNoPartOfAFolderWithAMarker) {
  for (const char* name : {".git/HEAD", ".cargo/config.toml", "models--a--b/x", "src/a"}) {
    add(std::string("repo/") + name, 50);
  }
  add("repo/0/1/" + std::string(38, 'e'), 50);
  add("tagged/CACHEDIR.TAG", 40);
  add("tagged/a", 40, "1234");
  add("plain", 10);
  ImportPlan trimmed = plan("");
  trim_to_fit(trimmed, room_for(4, 4));
  EXPECT_THAT(bundles_of(trimmed), testing::ElementsAre("plain"));
  EXPECT_THAT(trimmed.folders, testing::IsEmpty());
}

TEST_F(ImportPlanning, ASourceWithAMarkerIsWholeUnlessItBecomesTheCachesRoot) {
  add(".git/HEAD", 10);
  add("a", 20);
  ImportPlan in_folder = plan("", "clone");
  EXPECT_EQ(trim_to_fit(in_folder, room_for(1, 1)), 2U);
  ImportPlan in_root = plan("");
  EXPECT_EQ(trim_to_fit(in_root, room_for(1, 1)), 1U);
}

TEST_F(ImportPlanning, AnInterruptionAtAnyStepLeavesNoPartOfAnEntry) {
  add("pkgs/a/one", 10);
  add("pkgs/a/sub/two", 10);
  const ImportPlan whole = plan("group pkgs/*");
  for (int steps = 0;; ++steps) {
    const test::Scratch target;
    int left = steps;
    const auto progress = [&](const auto&) {
      EXPECT_FALSE(test::present(target / "pkgs/a")) << "a kill here would leave a part";
      return left-- > 0 ? Result<>() : fail(EINTR);
    };
    if (copy_in(whole, root_, target.path(), progress)) {
      EXPECT_EQ(test::files(target.path()), test::files(source_.path()));
      EXPECT_GT(steps, 4);
      break;
    }
    ASSERT_FALSE(test::present(target / "pkgs/a")) << steps;
    ASSERT_EQ(test::files(target.path()), test::Names{}) << steps;
  }
}

}  // namespace
}  // namespace lrufs::cli
