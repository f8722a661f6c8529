// What each limit bounds, and how limits are given, remembered and changed.

#include <nlohmann/json.hpp>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

TEST(Limits, DefaultIsFiveGibibytesOfAnyNumberOfEntries) {
  const Mount cache;
  EXPECT_EQ(cache.stat("max_size"), 5 * kGiB);
  EXPECT_TRUE(cache.stats().at("max_entries").is_null());
}

TEST(Limits, HolesCount) {
  const Mount cache({"--max-size", "1M"});
  put_each(cache, {"old"});
  EXPECT_EQ(write_at(create(cache / "sparse"), kMiB - 1, "x"), 0);
  EXPECT_EQ(cache.files(), Names{"sparse"});
  EXPECT_EQ(cache.stat("size"), kMiB);
}

TEST(Limits, SumOfTheLargestFilesDoesNotWrapAround) {
  const Mount cache({"--max-size", "unlimited"});
  put_each(cache, {"a", "b", "c"}, 0);
  EXPECT_EQ(truncate_to(cache / "a", INT64_MAX), 0);
  EXPECT_EQ(truncate_to(cache / "b", INT64_MAX), 0);
  EXPECT_EQ(truncate_to(cache / "c", INT64_MAX), ENOSPC);
  EXPECT_EQ(cache.stat("size"), UINT64_MAX - 1);
}

TEST(Limits, SymlinkIsAnEntryOfNoBytes) {
  const Mount cache({"--max-entries", "2"});
  ASSERT_EQ(soft_link("a rather long target", cache / "link"), 0);
  EXPECT_EQ(cache.stat("entries"), 1U);
  EXPECT_EQ(cache.stat("size"), 0U);
  put_each(cache, {"a", "b"});
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
}

TEST(Limits, NewSymlinkEvicts) {
  const Mount cache({"--max-entries", "1"});
  put_each(cache, {"a"});
  ASSERT_TRUE(cache.has("a"));
  ASSERT_EQ(soft_link("target", cache / "link"), 0);
  EXPECT_TRUE(eventually([&] { return !cache.has("a"); }));
  EXPECT_EQ(cache.files(), Names{"link"});
}

TEST(Limits, DirectoriesAndSpecialFilesAreNotEntries) {
  const Mount cache({"--max-entries", "1"});
  ASSERT_TRUE(cache.shell("mkdir -p a/b && mkfifo a/pipe").ok());
  put_each(cache, {"x", "y"});
  EXPECT_EQ(cache.files(), (Names{"a/pipe", "y"}));
  EXPECT_TRUE(cache.has("a/b"));
  EXPECT_EQ(cache.stat("entries"), 1U);
}

TEST(Limits, WhicheverBindsFirstEvicts) {
  const Mount cache({"--max-size", "10", "--max-entries", "3"});
  put_each(cache, {"a", "b", "c", "d"});
  EXPECT_EQ(cache.files(), (Names{"b", "c", "d"}));
  put_each(cache, {"e"}, 9);
  EXPECT_EQ(cache.files(), (Names{"d", "e"}));
}

TEST(Limits, InodeLimitCountsFilesLinksAndDirectories) {
  const Mount cache({"--max-inodes", "4"});
  put_each(cache, {"a", "folder/b"});
  ASSERT_EQ(hard_link(cache / "folder/b", cache / "alias"), 0);
  EXPECT_EQ(cache.files(), (Names{"a", "folder/b", "alias"}));
  put_each(cache, {"c"});
  EXPECT_EQ(cache.files(), (Names{"folder/b", "alias", "c"}));
}

TEST(Limits, EmptyDirectoriesGoBeforeTheInodeLimitRefusesAName) {
  const Mount cache({"--max-inodes", "3"});
  make_folder(cache / "a/b/c");
  EXPECT_EQ(cache.try_put("d", ""), 0);
  EXPECT_TRUE(eventually([&] { return !cache.has("a/b/c"); }));
  EXPECT_TRUE(cache.has("a/b"));
}

TEST(Limits, EmptyDirectoriesLeaveHalfOfTheInodesToFiles) {
  const Mount cache({"--max-inodes", "20"});
  for (int i = 0; i < 30; ++i) make_folder(cache / ("empty" + std::to_string(i)));
  put_fillers(cache, 30);
  EXPECT_EQ(cache.stat("entries"), 10U);
}

TEST(Limits, InodeLimitRefusesNamesWhenNothingCanLeave) {
  const Mount cache({"--max-inodes", "3", "--keep", "/a"});
  make_folder(cache / "a/b/c");
  EXPECT_EQ(error_of(::mkdir((cache / "d").c_str(), 0755)), ENOSPC);
  EXPECT_EQ(error_of(::mkfifo((cache / "d").c_str(), 0644)), ENOSPC);
  EXPECT_EQ(soft_link("target", cache / "d"), ENOSPC);
  EXPECT_EQ(cache.try_put("d", ""), ENOSPC);
  ASSERT_EQ(erase(cache / "a/b/c"), 0);
  EXPECT_EQ(cache.try_put("d", ""), 0);
}

TEST(Limits, AgeEvictsWhatIsNotUsedOpenOrKept) {
  const Mount cache({"--max-age", "2s", "--keep", "kept"});
  put_each(cache, {"kept", "open", "used"});
  const Descriptor open = open_file(cache / "open", O_RDONLY);
  put_each(cache, {"idle"});
  EXPECT_TRUE(cache.has("idle"));
  EXPECT_TRUE(eventually([&] { return cache.get("used") && !cache.has("idle"); }));
  EXPECT_EQ(cache.files(), (Names{"kept", "open", "used"}));
}

TEST(Limits, AgeGoesByUseAndNotByTheTimesThatToolsSet) {
  Mount cache({"--max-age", "1h"});
  ASSERT_TRUE(cache.shell("echo > ancient && touch -d 1999-01-01 ancient").ok());
  cache.remount();
  EXPECT_EQ(cache.files(), Names{"ancient"});
  ASSERT_TRUE(cache.shell("touch -d 2200-01-01 ancient").ok());
  cache.remount({"--max-age", "1s"});
  EXPECT_TRUE(eventually([&] { return !cache.has("ancient"); }));
}

TEST(Limits, SizesTakeUnitsFractionsAndSpaces) {
  const Mount cache;
  const std::map<std::string, std::uint64_t> sizes{
      {"4096", 4096},        {"2k", 2048},          {"3MiB", 3 * kMiB},        {"2kb", 2000},
      {"1.5G", 1536 * kMiB}, {"10 GiB", 10 * kGiB}, {"1TB", 1'000'000'000'000}};
  for (const auto& [text, bytes] : sizes) {
    EXPECT_TRUE(cache.command("resize", {"--max-size", text}).ok()) << text;
    EXPECT_EQ(cache.stat("max_size"), bytes) << text;
  }
}

TEST(Limits, MinusOneSwitchesALimitOff) {
  Mount cache({"--max-size", "1", "--max-entries", "1"});
  cache.remount({"--max-size", "-1", "--max-entries", "-1"});
  put_each(cache, {"a", "b"}, 10);
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
}

TEST(Limits, ZeroIsRefused) {
  Mount cache = Mount::prepare();
  for (const char* flag :
       {"--max-size", "--max-entries", "--max-inodes", "--max-entry-size", "--max-age"}) {
    EXPECT_EQ(cache.try_mount({flag, "0"}).status, 2) << flag;
    EXPECT_FALSE(cache.mounted());
  }
}

TEST(Limits, LaterMountReplacesOnlyTheLimitsItGives) {
  Mount cache({"--max-size", "100", "--max-entries", "3", "--max-entry-size", "10"});
  put_each(cache, {"a", "b", "c"});
  cache.remount({"--max-entries", "2"});
  EXPECT_EQ(cache.files(), (Names{"b", "c"}));
  cache.remount();
  EXPECT_EQ(cache.stat("max_size"), 100U);
  EXPECT_EQ(cache.stat("max_entries"), 2U);
  EXPECT_EQ(cache.try_put("big", value_of("big", 11)), EFBIG);
}

TEST(Limits, ForgottenUnitIsRefusedBeforeItEmptiesTheCache) {
  Mount cache;
  put_each(cache, {"large"}, 2 * kMiB);
  EXPECT_FALSE(cache.command("resize", {"--max-size", "10"}).ok());
  cache.unmount();
  EXPECT_FALSE(cache.try_mount({"--max-size", "10"}).ok());
  cache.mount();
  EXPECT_EQ(cache.files(), Names{"large"});
  EXPECT_EQ(cache.stat("max_size"), 5 * kGiB);
  cache.remount({"--max-size", "10B"});
  EXPECT_EQ(cache.files(), Names{});
}

TEST(Resize, EvictsInOrderAndIsRemembered) {
  Mount cache({"--max-size", "4"});
  put_each(cache, {"a", "b", "c", "d"});
  cache.get("a");
  ASSERT_TRUE(cache.command("resize", {"--max-size", "2"}).ok());
  EXPECT_FALSE(cache.has("b"));
  cache.remount();
  EXPECT_EQ(cache.order(), (Order{"d", "a"}));
  EXPECT_EQ(cache.stat("max_size"), 2U);
}

TEST(Resize, OpenEntriesAboveTheNewLimitLeaveWhenClosed) {
  const Mount cache({"--max-size", "6"});
  put_each(cache, {"a", "b", "c"}, 2);
  Descriptor a = open_file(cache / "a", O_RDONLY);
  const Descriptor b = open_file(cache / "b", O_RDONLY);
  ASSERT_TRUE(cache.command("resize", {"--max-size", "2"}).ok());
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
  a.reset();
  EXPECT_EQ(cache.files(), Names{"b"});
}

TEST(Resize, EntryLimitFollowsTheSizeLimit) {
  const Mount cache({"--max-size", "4"});
  ASSERT_TRUE(cache.command("resize", {"--max-size", "8"}).ok());
  EXPECT_EQ(cache.try_put("a", "12345678"), 0);
  ASSERT_TRUE(cache.command("resize", {"--max-size", "2"}).ok());
  EXPECT_EQ(cache.try_put("b", "123"), EFBIG);
}

TEST(Resize, EntriesAboveTheNewEntryLimitLeaveFirst) {
  const Mount cache({"--max-size", "10"});
  put_each(cache, {"a", "b"});
  put_each(cache, {"large"}, 5);
  ASSERT_TRUE(cache.command("resize", {"--max-size", "4"}).ok());
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
}

}  // namespace
}  // namespace lrufs::test
