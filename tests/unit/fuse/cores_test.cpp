#include "fs/fuse/cores.h"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/scratch.h"

namespace lrufs::fuse {
namespace {

using namespace std::chrono_literals;

// The time is made up, so these count sleeps and measure nothing.
class Spinning : public testing::Test {
 protected:
  static constexpr int kRequests = 1000;

  Spinning() { set_runnable(1); }

  void set_runnable(int threads) const {
    write("proc/loadavg", "0.10 0.20 0.30 " + std::to_string(threads) + "/345 6789\n");
  }

  void write(const char* file, const std::string& text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  }

  // Of a caller that works for this long between its requests, once it has adapted.
  int sleeps(Cores& cores, std::chrono::microseconds work) {
    int count = 0;
    for (int i = -kRequests; i < kRequests; ++i) {
      cores.served(now);
      now += work;
      if (i >= 0 && !cores.should_spin(now)) ++count;
    }
    return count;
  }

  test::Scratch scratch;
  const test::Path root = scratch / "root";
  Cores::Clock::time_point now;
};

TEST_F(Spinning, SparesACallerEveryWakeUpWhileACoreIsSpare) {
  set_runnable(2);
  Cores cores(2, root);
  EXPECT_EQ(sleeps(cores, 150us), 0);
  EXPECT_EQ(sleeps(cores, 170us), kRequests);
}

TEST_F(Spinning, EndsWhileOthersWantTheCores) {
  Cores cores(2, root);
  EXPECT_EQ(sleeps(cores, 10us), 0);
  set_runnable(3);
  EXPECT_EQ(sleeps(cores, 10us), kRequests);
}

TEST_F(Spinning, OutlastsAThreadThatIsRunnableForAMoment) {
  Cores cores(2, root);
  EXPECT_EQ(sleeps(cores, 100us), 0);
  set_runnable(3);
  cores.served(now + 1ms);
  EXPECT_TRUE(cores.should_spin(now + 1ms + 100us));
}

TEST_F(Spinning, EndsUnderAQuotaOfTheCgroupOrOfOneAboveIt) {
  write("proc/self/cgroup", "0::/jobs/cache.service\n");
  write("sys/fs/cgroup/jobs/cache.service/cpu.max", "max 100000\n");
  Cores cores(2, root);
  EXPECT_EQ(sleeps(cores, 10us), 0);
  write("sys/fs/cgroup/jobs/cpu.max", "50000 100000\n");
  now += 1s;
  EXPECT_EQ(sleeps(cores, 10us), kRequests);
  EXPECT_TRUE(cores.has_spare());
}

TEST_F(Spinning, EndsUnderAQuotaOfVersionOne) {
  write("proc/self/cgroup", "4:cpuset:/\n3:cpu,cpuacct:/a:b\n0::/\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  Cores cores(2, root);
  EXPECT_EQ(sleeps(cores, 10us), 0);
  write("sys/fs/cgroup/cpu/a:b/cpu.cfs_quota_us", "50000\n");
  now += 1s;
  EXPECT_EQ(sleeps(cores, 10us), kRequests);
}

TEST_F(Spinning, NeverHappensOnOneCore) {
  Cores cores(1, root);
  EXPECT_EQ(sleeps(cores, 10us), kRequests);
}

}  // namespace
}  // namespace lrufs::fuse
