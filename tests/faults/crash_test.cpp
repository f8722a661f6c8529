// The daemon is killed, or the machine loses power.

#include <gtest/gtest.h>
#include <sys/ioctl.h>

#include <functional>
#include <iostream>
#include <thread>

#include "tests/faults/crash_writers.h"
#include "tests/faults/small_disk.h"

namespace lrufs::test {
namespace {

// `after_kill` does to the store what the fault would.
void crash_at_random_moments(const Path& store, const std::function<void()>& after_kill) {
  const std::uint64_t rounds = setting("LRUFS_CRASH_ROUNDS", 8);
  const std::uint64_t seed = setting("LRUFS_CRASH_SEED", 1);
  std::mt19937 random(seed);
  auto cache = Mount::prepare({.store = store, .time_limit = kPatience * (3 + rounds / 4)});
  cache.mount(Writers::flags());
  Writers writers(cache);

  std::uint64_t round = 0;
  for (; round < rounds && !testing::Test::HasFailure(); ++round) {
    SCOPED_TRACE("seed " + std::to_string(seed) + ", round " + std::to_string(round));
    writers.start(random);
    std::this_thread::sleep_for(Duration(random() % 400));
    cache.crash();
    writers.join();
    after_kill();
    if (round % 8 == 7) {
      const Outcome checked = run_lrufs({"check", cache.store()});
      EXPECT_TRUE(checked.ok()) << checked;
    }
    Args flags{"--policy", random() % 2 == 0 ? "lru" : "lirs"};
    if (random() % 4 == 0) flags.emplace_back("--compress");
    cache.mount(flags);
    writers.verify();
  }
  std::cout << round << " crashes, " << writers.files_verified << " files and "
            << writers.folders_verified << " folders verified\n";
  EXPECT_GT(writers.files_verified, rounds);
}

TEST(KilledDaemon, AtRandomMomentsLeavesWholeValuesAndRightAccounts) {
  crash_at_random_moments("store", [] {});
}

// The store is on an ext4 image, which is shut down without writing what it has in memory.
class PowerCut : public OnASmallDisk {
 protected:
  PowerCut() : OnASmallDisk(256 * kMiB) {}

  void SetUp() override {
    OnASmallDisk::SetUp();
    if (IsSkipped()) return;
    ASSERT_TRUE(on_host("truncate -s 200M image && mkfs.ext4 -q image && mkdir ext4").ok());
    const Outcome mounted = on_host("mount -o loop image ext4");
    if (!mounted.ok()) GTEST_SKIP() << "this machine cannot mount an ext4 image: " << mounted.err;
  }

  void cut_power() const {
    constexpr unsigned long kShutDown = _IOR('X', 125, std::uint32_t);
    constexpr std::uint32_t kFlushNothing = 2;
    ASSERT_EQ(::ioctl(open_file(disk / "ext4", O_RDONLY).get(), kShutDown, &kFlushNothing), 0);
    // Removing the folder ends the copies of the mount that other tests' namespaces may hold.
    const Outcome restarted =
        on_host("umount ext4 && rmdir ext4 && mkdir ext4 && mount -o loop image ext4");
    ASSERT_TRUE(restarted.ok()) << restarted;
  }

  [[nodiscard]] Outcome on_host(const std::string& script) const {
    return shell(script, {.folder = disk.path()});
  }
};

TEST_F(PowerCut, AtRandomMomentsLeavesWholeValuesAndRightAccounts) {
  crash_at_random_moments(disk / "ext4/store", [this] { cut_power(); });
}

TEST(KilledDaemon, KeepsFilesThatWereFinishedTwoSecondsEarlier) {
  Mount cache;
  const Names names{"small-100", "bulk-5000000", "more-70000"};
  for (const std::string& name : names) cache.put(name, value_for(name));
  std::this_thread::sleep_for(std::chrono::seconds(2));
  cache.crash();
  cache.mount();
  EXPECT_EQ(cache.files(), names);
  for (const std::string& name : names) EXPECT_TRUE(cache.get(name) == value_for(name)) << name;
}

TEST(KilledDaemon, KeepsAFileThatFsyncFinishedAndFreesAnUnfinishedOne) {
  Mount cache;
  Descriptor unfinished = open_file(cache / "unfinished", O_WRONLY | O_CREAT);
  Descriptor synced = open_file(cache / "synced", O_WRONLY | O_CREAT);
  ASSERT_EQ(write_all(unfinished, value_of("unfinished", 48 * kMiB)), 0);
  ASSERT_EQ(write_all(synced, value_of("synced", 3 * kMiB)), 0);
  ASSERT_EQ(::fsync(synced.get()), 0);
  ASSERT_GT(disk_use(cache.store()), 48 * kMiB);
  cache.crash();
  unfinished.reset();
  synced.reset();

  cache.mount();
  EXPECT_EQ(cache.files(), Names{"synced"});
  EXPECT_TRUE(cache.get("synced") == value_of("synced", 3 * kMiB));
  EXPECT_TRUE(eventually([&] { return disk_use(cache.store()) < 24 * kMiB; }));
}

}  // namespace
}  // namespace lrufs::test
