// Each release must open these stores, which make-store made, and find the same in them.

#include <gtest/gtest.h>

#include <filesystem>

#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

class FormatOne : public testing::Test {
 protected:
  FormatOne() {
    std::filesystem::copy(Path(LRUFS_FORMATS) / "1", cache.store(),
                          std::filesystem::copy_options::recursive);
  }

  Mount cache = Mount::prepare();
};

TEST_F(FormatOne, PassesTheCheck) {
  const Outcome checked = run_lrufs({"check", cache.store()});
  EXPECT_TRUE(checked.ok()) << checked;
}

TEST_F(FormatOne, KeepsItsContents) {
  cache.mount();
  std::string numbers;
  for (int i = 1; i <= 15000; ++i) numbers += std::to_string(i) + "\n";
  EXPECT_TRUE(cache.get("folder/two-blocks") == numbers.replace(65534, 4, "EDIT"));
  EXPECT_TRUE(cache.get("sparse") == "head" + std::string(9 * kMiB - 4, '\0') + "tail");
  EXPECT_TRUE(cache.get("compressed") == std::string(200'000, 'z'));
  EXPECT_EQ(cache.get("first"), "first\n");
  EXPECT_EQ(cache.get("groups/one/b"), "b\n");
  EXPECT_EQ(cache.get("odd \xff\nname"), "odd\n");
  EXPECT_EQ(cache.get("folder/link"), "linked\n");
  EXPECT_FALSE(cache.has("removed"));
  EXPECT_FALSE(cache.has("unfinished"));
}

TEST_F(FormatOne, KeepsItsLinksModesAndTimes) {
  cache.mount();
  const struct stat first = status_of(cache / "first");
  EXPECT_EQ(first.st_mode, S_IFREG | 0755U);
  EXPECT_EQ(first.st_mtim.tv_sec, 1234567890);
  EXPECT_EQ(first.st_mtim.tv_nsec, 123456789);
  EXPECT_EQ(status_of(cache / "linked").st_ino, status_of(cache / "folder/link").st_ino);
  EXPECT_EQ(std::filesystem::read_symlink(cache / "symlink"), "folder/two-blocks");
  EXPECT_TRUE(S_ISFIFO(status_of(cache / "fifo").st_mode));
  EXPECT_TRUE(S_ISDIR(status_of(cache / "folder/empty").st_mode));
}

TEST_F(FormatOne, KeepsItsLimitsRulesPinsAndOrder) {
  cache.mount();
  EXPECT_EQ(cache.stat("max_size"), 20 * kMiB);
  EXPECT_EQ(cache.stat("max_entries"), 100U);

  // With one entry fewer allowed each time, they are evicted in their order.
  std::uint64_t entries = cache.stat("entries");
  ASSERT_EQ(entries, 9U);
  for (const char* victim : {"sparse", "groups/one", "odd \xff\nname", "linked", "symlink", "first",
                             "compressed", "folder/two-blocks"}) {
    EXPECT_TRUE(cache.has(victim)) << victim;
    ASSERT_TRUE(cache.command("resize", {"--max-entries", std::to_string(--entries)}).ok());
    ASSERT_TRUE(eventually([&] { return !cache.has(victim); })) << victim;
  }
  EXPECT_EQ(cache.get("pinned"), "pinned\n");
}

}  // namespace
}  // namespace lrufs::test
