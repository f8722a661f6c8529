#include "fs/fuse/call_watch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace lrufs::fuse {
namespace {

using namespace std::chrono_literals;
using testing::Optional;
using testing::StartsWith;

class CallWatchTest : public testing::Test {
 protected:
  CallWatchTest() { cache::test_time = &time_; }
  ~CallWatchTest() override { cache::test_time = nullptr; }

  void pass(std::chrono::nanoseconds span) { time_.steady += span.count(); }
  static CallWatch::Clock::time_point now() { return CallWatch::Clock::now(); }

  cache::TestTime time_;
  CallWatch watch_;
};

TEST_F(CallWatchTest, ACallIsStuckAfterThirtySecondsHoweverManyOthersAreAnswered) {
  CallWatch::Counter& call = watch_.begin({});
  for (int tenth = 0; tenth < 300; ++tenth) {
    ASSERT_EQ(watch_.complaint(), std::nullopt) << tenth;
    --watch_.begin({});
    pass(100ms);
  }
  watch_.begin({});
  EXPECT_EQ(watch_.unanswered(), 2U);
  EXPECT_THAT(watch_.complaint(), Optional(StartsWith("1 call has been stuck")));
  --call;
  EXPECT_EQ(watch_.complaint(), std::nullopt);
}

TEST_F(CallWatchTest, AnAllowanceIsOnlyForItsOwnCall) {
  watch_.begin(1h);
  watch_.begin({});
  pass(1h + 29s);
  EXPECT_THAT(watch_.complaint(), Optional(StartsWith("1 call ")));
  pass(1s);
  EXPECT_THAT(watch_.complaint(), Optional(StartsWith("2 calls ")));
}

TEST_F(CallWatchTest, NothingIsStuckWhileWorkAdvances) {
  watch_.begin({});
  watch_.note_round(true, now());
  for (int step = 0; step < 10; ++step) {
    watch_.note_progress(now());
    pass(29s);
    ASSERT_EQ(watch_.complaint(), std::nullopt);
  }
  pass(1s);
  EXPECT_NE(watch_.complaint(), std::nullopt);
}

TEST_F(CallWatchTest, AThreadThatNeverRunsOutOfWorkIsSpinning) {
  watch_.note_round(false, now());
  pass(1h);
  for (int round = 0; round < 30; ++round) {
    watch_.note_round(true, now());
    ASSERT_EQ(watch_.complaint(), std::nullopt);
    pass(1s);
  }
  EXPECT_THAT(watch_.complaint(), Optional(StartsWith("the daemon has been spinning")));
  watch_.note_round(false, now());
  EXPECT_EQ(watch_.complaint(), std::nullopt);
}

}  // namespace
}  // namespace lrufs::fuse
