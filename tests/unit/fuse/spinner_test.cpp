#include "fs/fuse/spinner.h"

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
    std::ofstream(load) << "0.10 0.20 0.30 " << threads << "/345 6789\n";
  }

  // Of a caller that works for this long between its requests, once the spinner has adapted.
  int sleeps(Spinner& spinner, std::chrono::microseconds work) {
    int count = 0;
    for (int i = -kRequests; i < kRequests; ++i) {
      spinner.served(now);
      now += work;
      if (i >= 0 && !spinner.should_spin(now)) ++count;
    }
    return count;
  }

  test::Scratch scratch;
  const test::Path load = scratch / "load";
  Spinner::Clock::time_point now;
};

TEST_F(Spinning, SparesACallerEveryWakeUpWhileACoreIsSpare) {
  set_runnable(2);
  Spinner spinner(2, load.c_str());
  EXPECT_EQ(sleeps(spinner, 150us), 0);
  EXPECT_EQ(sleeps(spinner, 170us), kRequests);
}

TEST_F(Spinning, EndsWhileOthersWantTheCores) {
  Spinner spinner(2, load.c_str());
  EXPECT_EQ(sleeps(spinner, 10us), 0);
  set_runnable(3);
  EXPECT_EQ(sleeps(spinner, 10us), kRequests);
}

TEST_F(Spinning, OutlastsAThreadThatIsRunnableForAMoment) {
  Spinner spinner(2, load.c_str());
  EXPECT_EQ(sleeps(spinner, 100us), 0);
  set_runnable(3);
  spinner.served(now + 1ms);
  EXPECT_TRUE(spinner.should_spin(now + 1ms + 100us));
}

TEST_F(Spinning, NeverHappensOnOneCore) {
  Spinner spinner(1, load.c_str());
  EXPECT_EQ(sleeps(spinner, 10us), kRequests);
}

}  // namespace
}  // namespace lrufs::fuse
