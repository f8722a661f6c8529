// A store that cannot be written, or whose disk hangs: no change may seem to work.

#include <gtest/gtest.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

// Gives the error of the first symlink that is refused, or 0 if far too many are taken.
int make_names_until_refused(const Mount& cache) {
  for (int i = 0; i < 400'000; ++i) {
    const Path path = cache / std::to_string(i);
    if (const int error = error_of(::symlink(std::string(400, 't').c_str(), path.c_str()))) {
      return error;
    }
  }
  return 0;
}

void expect_only_reads_to_work(const Mount& cache) {
  EXPECT_EQ(make_names_until_refused(cache), EIO);
  EXPECT_EQ(error_of(::mkdir((cache / "folder").c_str(), 0755)), EIO);
  EXPECT_EQ(error_of(::rename((cache / "kept").c_str(), (cache / "moved").c_str())), EIO);
  EXPECT_EQ(error_of(::chmod((cache / "kept").c_str(), 0600)), EIO);
  EXPECT_EQ(error_of(::unlink((cache / "kept").c_str())), EIO);
  EXPECT_EQ(cache.get("kept"), "value");
  const Outcome stats = cache.command("stats");
  EXPECT_EQ(stats.status, 1) << stats;
}

TEST(StuckStore, ThatCannotBeWrittenRefusesChangesAndSaysSo) {
  Mount cache({"--max-entries", "100", "--keep", "kept", "--log-file", "/dev/null"});
  cache.put("kept", "value");
  ASSERT_TRUE(cache.shell("sync kept").ok());
  const rlimit one_byte{1, RLIM_INFINITY};
  ASSERT_EQ(error_of(::prlimit(cache.pid(), RLIMIT_FSIZE, &one_byte, nullptr)), 0);
  expect_only_reads_to_work(cache);
  cache.crash();
  cache.mount();
  EXPECT_EQ(cache.get("kept"), "value");
}

class OnAFrozenDisk : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "mounting a disk needs root";
    const Outcome made = on_host(
        "truncate -s 512M image && mkfs.ext4 -q image && mkdir disk && mount -o loop image disk");
    if (!made.ok()) GTEST_SKIP() << "this machine cannot mount an ext4 image: " << made.err;
  }

  void TearDown() override {
    std::ignore = on_host("mountpoint disk && fsfreeze --unfreeze disk");
    ::umount2((scratch / "disk").c_str(), MNT_DETACH);
  }

  [[nodiscard]] Outcome on_host(const std::string& script) const {
    return shell(script, {.folder = scratch.path()});
  }

  Scratch scratch;
  Mount cache = Mount::prepare({.store = scratch / "disk/store"});
};

TEST_F(OnAFrozenDisk, ChangesFailUntilItThawsAndReadsGoOn) {
  cache.mount({"--max-entries", "100", "--keep", "kept"});
  cache.put("kept", "value");
  ASSERT_TRUE(on_host("fsfreeze --freeze disk").ok());
  expect_only_reads_to_work(cache);
  ASSERT_TRUE(on_host("fsfreeze --unfreeze disk").ok());
  EXPECT_TRUE(eventually([&] { return cache.try_put("new", "value") == 0; }));
  EXPECT_TRUE(eventually([&] { return cache.command("stats").ok(); }));
  cache.remount();
  EXPECT_EQ(cache.get("new"), "value");
}

}  // namespace
}  // namespace lrufs::test
