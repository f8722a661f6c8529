// Each release must open these stores, which make-store made, and find the same in them.

#include <gmock/gmock.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <filesystem>

#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

class EachFormat : public testing::TestWithParam<const char*> {
 protected:
  EachFormat() {
    std::filesystem::copy(Path(LRUFS_FORMATS) / GetParam(), cache.store(),
                          std::filesystem::copy_options::recursive);
  }

  Mount cache = Mount::prepare();
};

class FromFormatTwo : public EachFormat {};
class FromFormatThree : public EachFormat {};

INSTANTIATE_TEST_SUITE_P(Frozen, EachFormat, testing::Values("1", "2", "3"));
INSTANTIATE_TEST_SUITE_P(Frozen, FromFormatTwo, testing::Values("2", "3"));
INSTANTIATE_TEST_SUITE_P(Frozen, FromFormatThree, testing::Values("3"));

TEST_P(EachFormat, PassesTheCheck) {
  const Outcome checked = run_lrufs({"check", cache.store()});
  EXPECT_TRUE(checked.ok()) << checked;
}

TEST_P(EachFormat, KeepsItsContents) {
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

TEST_P(EachFormat, KeepsItsLinksModesAndTimes) {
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

TEST_P(EachFormat, KeepsItsLimitsRulesPinsAndOrder) {
  cache.mount();
  EXPECT_EQ(cache.stat("max_size"), 20 * kMiB);
  EXPECT_EQ(cache.stat("max_entries"), 100U);

  // With one entry fewer allowed each time, they are evicted in their order.
  std::uint64_t entries = cache.stat("entries");
  ASSERT_EQ(entries, GetParam() == std::string("1") ? 9U : 13U);
  for (const char* victim : {"sparse", "groups/one", "odd \xff\nname", "linked", "symlink", "first",
                             "compressed", "folder/two-blocks"}) {
    EXPECT_TRUE(cache.has(victim)) << victim;
    ASSERT_TRUE(cache.command("resize", {"--max-entries", std::to_string(--entries)}).ok());
    ASSERT_TRUE(eventually([&] { return !cache.has(victim); })) << victim;
  }
  EXPECT_EQ(cache.get("pinned"), "pinned\n");
}

TEST_P(FromFormatTwo, KeepsItsWholeFoldersQuotasAndAttachments) {
  cache.mount({"--xattr"});
  EXPECT_THAT(cache.order(), testing::IsSupersetOf({"whole", "renamed"}));
  struct statvfs space{};
  ASSERT_EQ(::statvfs((cache / "quota").c_str(), &space), 0);
  EXPECT_EQ(space.f_blocks * space.f_frsize, kMiB);

  std::string target;
  while (target.size() < 4000) target += "long";
  EXPECT_EQ(std::filesystem::read_symlink(cache / "long-symlink"), target);
  std::string etag(3, '\0');
  EXPECT_EQ(::getxattr((cache / "whole/a").c_str(), "user.etag", etag.data(), etag.size()), 3);
  EXPECT_EQ(etag, "abc");
}

TEST_P(FromFormatThree, KeepsItsHolesAclsGrowthAndQuotasOfAbsentFolders) {
  if (!have_program("getfacl")) GTEST_SKIP() << "needs getfacl";
  cache.mount({"--xattr"});
  EXPECT_LT(status_of(cache / "sparse").st_blocks * 512, kMiB);
  EXPECT_THAT(cache.shell("getfacl -n whole/b").out, testing::HasSubstr("user:1:r--"));
  EXPECT_THAT(cache.shell("getfacl -n renamed").out, testing::HasSubstr("default:group:3:rwx"));
  EXPECT_THAT(run_lrufs({"explain", cache / "whole"}).out, testing::HasSubstr("0 B of the 4 B"));
  std::filesystem::create_directory(cache / "quota/absent");
  struct statvfs space{};
  ASSERT_EQ(::statvfs((cache / "quota/absent").c_str(), &space), 0);
  EXPECT_EQ(space.f_blocks * space.f_frsize, 512 * kKiB);
}

}  // namespace
}  // namespace lrufs::test
