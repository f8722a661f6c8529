// btrfs shows freed space late, and its quotas are in no figure that `statvfs` gives.

#include <gtest/gtest.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

class OnBtrfs : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "mounting a disk needs root";
    if (!have_program("mkfs.btrfs")) GTEST_SKIP() << "btrfs-progs is not installed";
    ASSERT_TRUE(on_host("truncate -s 1G image && mkfs.btrfs -q image && mkdir disk").ok());
    const Outcome mounted = on_host("mount -o loop image disk");
    if (!mounted.ok()) GTEST_SKIP() << "this machine cannot mount a btrfs image: " << mounted.err;
  }

  void TearDown() override { ::umount2(disk.c_str(), MNT_DETACH); }

  [[nodiscard]] Outcome on_host(const std::string& script) const {
    return shell(script, {.folder = scratch.path()});
  }

  [[nodiscard]] std::uint64_t free_after_sync() const {
    EXPECT_TRUE(on_host("sync -f disk").ok());
    struct statvfs status{};
    EXPECT_EQ(::statvfs(disk.c_str(), &status), 0);
    return status.f_bavail * status.f_frsize;
  }

  void leave_free(std::uint64_t bytes) const {
    ASSERT_TRUE(
        on_host("fallocate -l " + std::to_string(free_after_sync() - bytes) + " disk/other").ok());
  }

  void set_quota(const std::string& size) const {
    const Outcome set =
        on_host("btrfs quota enable disk && btrfs quota rescan -w disk; btrfs qgroup limit " +
                size + " disk");
    ASSERT_TRUE(set.ok()) << set;
  }

  void put_many(int first, int end) {
    for (int i = first; i < end; ++i) ASSERT_EQ(cache.try_put(std::to_string(i), value), 0) << i;
  }

  void expect_all_whole() {
    cache.remount();
    for (const std::string& name : cache.files()) EXPECT_TRUE(cache.get(name) == value) << name;
  }

  const std::string value = value_of("value", kMiB);
  Scratch scratch;
  Path disk = scratch / "disk";
  Mount cache = Mount::prepare({.store = disk / "store"});
};

TEST_F(OnBtrfs, ASmallShortageEvictsLittle) {
  cache.mount({"--max-size", "256M"});
  put_many(0, 150);
  cache.remount({"--min-free", "100M"});
  leave_free(95 * kMiB);
  // That may hide what the mount has just freed, which the store then expects for up to 45 s.
  ASSERT_TRUE(eventually([&] { return !cache.has("0"); }, kPatience));
  // Writers are stopped for as long as the store means to evict more.
  put_many(150, 151);
  EXPECT_GE(cache.stat("size"), 120 * kMiB);
  EXPECT_TRUE(eventually([&] { return free_after_sync() >= 100 * kMiB; }));
}

TEST_F(OnBtrfs, ACacheThatIsLargerThanTheDiskStaysFull) {
  leave_free(200 * kMiB);
  cache.mount({"--max-size", "256M", "--min-free", "60M"});
  put_many(0, 150);
  for (int i = 150; i < 400; i += 10) {
    put_many(i, i + 10);
    ASSERT_GE(cache.stat("size"), 80 * kMiB) << i;
  }
  expect_all_whole();
}

TEST_F(OnBtrfs, AQuotaEvictsRatherThanFails) {
  set_quota("150M");
  cache.mount({"--max-size", "256M"});
  put_many(0, 400);
  EXPECT_FALSE(cache.has("0"));
  EXPECT_GE(cache.stat("size"), 64 * kMiB);
  expect_all_whole();
}

TEST_F(OnBtrfs, AQuotaOfKeptFilesRefusesWritesUntilItIsRaised) {
  set_quota("60M");
  cache.mount({"--max-size", "256M", "--keep", "*"});
  int error = 0;
  for (int i = 0; i < 100 && error == 0; ++i) error = cache.try_put(std::to_string(i), value);
  EXPECT_EQ(error, ENOSPC);
  set_quota("200M");
  EXPECT_TRUE(eventually([&] { return cache.try_put("after", value) == 0; }));
  expect_all_whole();
}

}  // namespace
}  // namespace lrufs::test
