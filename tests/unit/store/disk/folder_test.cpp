#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "store/open/check.h"
#include "tests/unit/store/driver.h"

namespace lrufs::store {
namespace {

using testing::HasSubstr;

class StoreFolder : public testing::Test {
 protected:
  void expect_refused_untouched(const std::string& words) {
    const auto before = snapshot(folder);
    const mode_t mode = test::status_of(folder).st_mode;
    EXPECT_THAT(refusal(folder), HasSubstr(words));
    const auto repaired = check(folder, CheckMode::kRepair, {});
    ASSERT_FALSE(repaired);
    EXPECT_THAT(repaired.error().message, HasSubstr(words));
    EXPECT_TRUE(snapshot(folder) == before);
    EXPECT_EQ(test::status_of(folder).st_mode, mode);
  }

  test::Scratch scratch;
  test::Path folder = scratch / "parent/store";
};

TEST_F(StoreFolder, IsMadeForItsOwnerAlone) {
  EXPECT_TRUE(Driver(folder).records().empty());
  EXPECT_EQ(test::status_of(folder).st_mode & 0777, 0700U);
}

TEST_F(StoreFolder, MayHoldLogsAndLostAndFoundBeforeItIsMade) {
  test::put(folder / "lrufs.log", "a");
  test::put(folder / "lrufs.1.log", "b");
  std::filesystem::create_directory(folder / "lost+found");
  EXPECT_EQ(refusal(folder), "");
  EXPECT_EQ(refusal(folder), "");
  EXPECT_EQ(test::get(folder / "lrufs.log"), "a");
}

TEST_F(StoreFolder, IsMadeAgainAfterACrashInTheMaking) {
  test::put(folder / "lrufs.format.new", "");
  test::put(folder / "db/CURRENT", "MANI");
  EXPECT_EQ(refusal(folder), "");
  EXPECT_EQ(refusal(folder), "");
}

TEST_F(StoreFolder, InUseIsRefusedUntilItIsClosed) {
  Driver first(folder);
  EXPECT_THAT(refusal(folder), HasSubstr("in use"));
  EXPECT_THAT(check(folder, CheckMode::kVerify, {}).error().message, HasSubstr("in use"));
  ASSERT_TRUE(first->close());
  EXPECT_EQ(refusal(folder), "");
}

TEST_F(StoreFolder, OfOtherFilesIsRefused) {
  test::put(folder / "thesis.tex", "precious");
  expect_refused_untouched("not an lrufs store");
}

TEST_F(StoreFolder, OfAnotherProgramsDatabaseIsRefused) {
  test::put(folder / "db/CURRENT", "MANIFEST-000001\n");
  expect_refused_untouched("not an lrufs store");
}

TEST_F(StoreFolder, ThatIsAFileIsRefused) {
  test::put(folder, "precious");
  EXPECT_THAT(refusal(folder), HasSubstr("not an lrufs store"));
  EXPECT_EQ(test::get(folder), "precious");
}

TEST_F(StoreFolder, OfALaterFormatIsRefused) {
  ASSERT_EQ(refusal(folder), "");
  test::put(folder / "lrufs.format", "lrufs store format 4\n");
  expect_refused_untouched("newer");
}

TEST_F(StoreFolder, ThatRequiresAnUnknownFeatureIsRefused) {
  ASSERT_EQ(refusal(folder), "");
  test::put(folder / "lrufs.format", "lrufs store format 1\nrequires zstd\n");
  expect_refused_untouched("newer");
}

TEST_F(StoreFolder, ThatOnlyUsesAnUnknownFeatureOpens) {
  ASSERT_EQ(refusal(folder), "");
  test::put(folder / "lrufs.format", "lrufs store format 1\nuses hints\n");
  EXPECT_EQ(refusal(folder), "");
}

TEST_F(StoreFolder, KeepsSettingsAndNeverGivesANumberTwice) {
  const Settings settings{{"max_size", "5G"}, {"", std::string("\0\xff", 2)}};
  InodeNumber used{};
  {
    Driver store(folder);
    store->save_settings(settings);
    used = store.add(10);
    store.remove(used);
  }
  Driver store(folder);
  EXPECT_EQ(store->settings(), settings);
  EXPECT_EQ(static_cast<std::uint64_t>(store->new_inode()), static_cast<std::uint64_t>(used) + 1);
}

TEST_F(StoreFolder, IsTaggedAsACache) {
  const Driver store(folder);
  EXPECT_THAT(test::get(folder / "CACHEDIR.TAG").value_or(""),
              testing::StartsWith("Signature: 8a477f597d28d172789f06886806bc55\n"));
}

TEST_F(StoreFolder, ThatIsNeverStartedKeepsItsFilesSettingsAndFormat) {
  const InodeNumber inode = Driver(folder).add(5 * test::kMiB);
  test::put(folder / "lrufs.format", "lrufs store format 1\n");
  {
    Driver store({.folder = folder}, Driver::Start::kLater);
    store->set_size_limit(1);
    store->save_settings({{"max_size", "1"}});
    store.remove(inode);
    store->commit();
    EXPECT_TRUE(store->close());
  }
  EXPECT_EQ(test::get(folder / "lrufs.format"), "lrufs store format 1\n");

  Driver store(folder);
  EXPECT_EQ(test::get(folder / "lrufs.format"), "lrufs store format 3\n");
  EXPECT_EQ(store->settings(), Settings{});
  EXPECT_TRUE(store.records().contains(inode));
  EXPECT_TRUE(store.holds(inode, 5 * test::kMiB));
}

TEST_F(StoreFolder, SavesWhatChangedBeforeItsStart) {
  InodeNumber inode{};
  {
    Driver store({.folder = folder}, Driver::Start::kLater);
    inode = store.add(1000);
    store->commit();
    store->start();
  }
  EXPECT_TRUE(Driver(folder).holds(inode, 1000));
}

TEST_F(StoreFolder, WhoseFormatCannotBeRaisedSavesNothingAndSaysSo) {
  const InodeNumber inode = Driver(folder).add(1000);
  test::put(folder / "lrufs.format", "lrufs store format 1\n");
  std::filesystem::create_directory(folder / "lrufs.format.new");
  {
    Driver store(folder);
    EXPECT_THAT(store->fault().value_or(""), HasSubstr("format"));
    EXPECT_EQ(store->room(Change::kMetadata), Room::kFailed);
    EXPECT_TRUE(store.holds(inode, 1000));
    store.remove(inode);
  }
  EXPECT_TRUE(Driver(folder).records().contains(inode));
}

}  // namespace
}  // namespace lrufs::store
