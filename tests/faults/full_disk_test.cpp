#include <gtest/gtest.h>
#include <sys/statvfs.h>

#include "tests/faults/small_disk.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

class FullDisk : public OnASmallDisk {
 protected:
  explicit FullDisk(std::uint64_t size = 96 * kMiB) : OnASmallDisk(size) {}

  [[nodiscard]] std::uint64_t free_bytes() const {
    struct statvfs status{};
    EXPECT_EQ(::statvfs(disk.path().c_str(), &status), 0);
    return status.f_bavail * status.f_frsize;
  }

  int try_put(const std::string& name) { return cache.try_put(name, value_of(name, kMiB)); }

  void expect_all_whole() {
    const Names names = cache.files();
    for (const std::string& name : names) EXPECT_TRUE(cache.get(name) == value_of(name, kMiB));
    EXPECT_EQ(cache.stat("size"), names.size() * kMiB);
  }

  Mount cache = Mount::prepare({.store = disk / "store"});
};

TEST_F(FullDisk, ThatIsSmallerThanTheLimitEvictsEarlyAndLeavesMinFree) {
  cache.mount({"--max-size", "10G", "--min-free", "32M"});
  for (int i = 0; i < 150; ++i) ASSERT_EQ(try_put(std::to_string(i)), 0) << i;
  EXPECT_TRUE(eventually([&] { return free_bytes() >= 32 * kMiB; }));
  EXPECT_TRUE(cache.has("149"));
  EXPECT_FALSE(cache.has("0"));
  EXPECT_GT(cache.stat("size"), 32 * kMiB);
  cache.remount();
  expect_all_whole();
}

TEST_F(FullDisk, OfKeptFilesRefusesWritesServesReadsAndRecoversAfterRemoval) {
  cache.mount({"--max-size", "10G", "--keep", "*"});
  int count = 0;
  int error = 0;
  while (error == 0 && count < 100) error = try_put(std::to_string(count++));
  EXPECT_EQ(error, ENOSPC);
  EXPECT_GT(count, 64);
  cache.remount();
  expect_all_whole();

  for (int i = 0; i < 32; ++i) std::filesystem::remove(cache / std::to_string(i));
  EXPECT_TRUE(eventually([&] { return try_put("after") == 0; }));
}

TEST_F(FullDisk, ThatSomethingElseFilledIsRelievedByEvictingTheOldest) {
  cache.mount({"--max-size", "64M"});
  for (int i = 0; i < 60; ++i) ASSERT_EQ(try_put(std::to_string(i)), 0);
  cache.remount();
  // Long enough for the store to have fallen idle, so that only its watch can see the disk fill.
  std::this_thread::sleep_for(Duration(1200));
  fill_disk();
  EXPECT_TRUE(eventually([&] { return !cache.has("0") && free_bytes() > 4 * kMiB; }));
  EXPECT_TRUE(eventually([&] { return try_put("after") == 0; }));
  EXPECT_TRUE(cache.has("59"));
  cache.remount();
  expect_all_whole();
}

TEST_F(FullDisk, WithNothingToEvictFailsWritesUntilThereIsRoomAgain) {
  cache.mount({"--max-size", "64M", "--keep", "kept"});
  ASSERT_EQ(try_put("kept"), 0);
  fill_disk();
  int error = 0;
  for (int i = 0; i < 100 && error == 0; ++i) error = try_put(std::to_string(i));
  EXPECT_EQ(error, ENOSPC);
  EXPECT_TRUE(cache.get("kept") == value_of("kept", kMiB));

  free_disk();
  EXPECT_TRUE(eventually([&] { return try_put("after") == 0; }));
  cache.remount();
  EXPECT_TRUE(cache.has("after"));
  EXPECT_TRUE(cache.has("kept"));
  expect_all_whole();
}

// Large enough for a write-ahead log of several MiB.
class LargerFullDisk : public FullDisk {
 protected:
  LargerFullDisk() : FullDisk(384 * kMiB) {}
};

TEST_F(LargerFullDisk, StillMountsAfterACrash) {
  cache.mount({"--keep", "*"});
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    const Descriptor file = open_file(cache / name, O_WRONLY | O_CREAT);
    ASSERT_EQ(::fsync(file.get()), 0);  // a finished file's bytes all go through the log
    ASSERT_EQ(write_all(file, value_of(name, kMiB)), 0);
    ASSERT_EQ(::fsync(file.get()), 0);
  }
  EXPECT_TRUE(eventually([&] { return disk_use(cache.store()) >= 12 * kMiB; }));
  cache.crash();
  fill_disk();
  cache.mount();
  EXPECT_EQ(cache.files().size(), 5U);
  expect_all_whole();
}

}  // namespace
}  // namespace lrufs::test
