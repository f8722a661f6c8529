#include "store/remote/patience.h"

#include <gtest/gtest.h>

namespace lrufs::remote {
namespace {

using namespace std::chrono_literals;

constexpr Clock::time_point kStart;
constexpr Patience kKilobyteASecond{.slowest = 1000, .slack = 800ms};

TEST(Pace, ASilenceEndsItHoweverFastItBegan) {
  Pace pace(kKilobyteASecond, kStart);
  pace.moved(1'000'000'000, kStart + 500ms);
  EXPECT_FALSE(pace.is_overdue(kStart + 1299ms));
  EXPECT_TRUE(pace.is_overdue(kStart + 1300ms));
}

TEST(Pace, ATrickleEndsItHoweverFastItBegan) {
  Pace pace(kKilobyteASecond, kStart);
  pace.moved(1'000'000'000, kStart);
  for (auto time = 100ms; time < 900ms; time += 100ms) pace.moved(10, kStart + time);
  EXPECT_TRUE(pace.is_overdue(kStart + 900ms));
}

TEST(Pace, GoodProgressMayGoOnUntilTheDeadline) {
  Patience patience = kKilobyteASecond;
  patience.deadline = kStart + 1h;
  Pace pace(patience, kStart);
  for (auto time = 500ms; time < 1h; time += 500ms) {
    ASSERT_FALSE(pace.is_overdue(kStart + time));
    pace.moved(500, kStart + time);
  }
  EXPECT_TRUE(pace.is_overdue(kStart + 1h));
}

TEST(Pace, ALateTryHasOnlyTheTimeThatIsLeftToBegin) {
  const Pace pace({.begin_by = kStart + 800ms}, kStart + 700ms);
  EXPECT_TRUE(pace.is_overdue(kStart + 800ms));
}

TEST(Pace, ASlowSinkIsNotHeldAgainstTheServer) {
  Pace pace(kKilobyteASecond, kStart);
  pace.excuse(10s);
  EXPECT_FALSE(pace.is_overdue(kStart + 10s));
}

}  // namespace
}  // namespace lrufs::remote
