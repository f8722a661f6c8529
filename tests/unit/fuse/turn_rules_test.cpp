#include "fs/fuse/turn_rules.h"

#include <gtest/gtest.h>

namespace lrufs::fuse {
namespace {

using namespace std::chrono_literals;

// The time is made up, so these count requests and measure nothing.
class TakingTurns : public testing::Test {
 protected:
  TakingTurns() {
    cache::test_time = &time;
    share_in_turns(10us, 20us);
    send(9);
    if (rules.is_in_turn()) rules.end({});
  }
  ~TakingTurns() override { cache::test_time = nullptr; }

  void pass(std::chrono::nanoseconds span) { time.steady += span.count(); }

  void send(std::uint32_t thread, std::uint64_t count = 1) {
    for (; count > 0; --count) rules.note({.len = 64, .opcode = FUSE_LOOKUP, .pid = thread});
  }

  // Of many requests of one caller, each of which takes that long.
  double share_in_turns(std::chrono::nanoseconds in_turn, std::chrono::nanoseconds apart) {
    constexpr int kRequests = 200'000;
    int count = 0;
    for (int i = 0; i < kRequests; ++i) {
      send(7);
      pass(rules.is_in_turn() ? in_turn : apart);
      count += rules.is_in_turn() ? 1 : 0;
      if (rules.is_in_turn() && !rules.goes_on()) {
        rules.end({});
      } else if (!rules.is_in_turn() && rules.is_due()) {
        rules.begin();
      }
    }
    return static_cast<double>(count) / kRequests;
  }

  // Gives how many requests of one thread it takes.
  std::uint64_t begin_turn() {
    std::uint64_t count = 0;
    for (; !rules.is_due() && count < 10'000; ++count) send(7);
    rules.begin();
    return count;
  }

  cache::TestTime time;
  TurnRules rules;
};

TEST_F(TakingTurns, HappensWhileItIsFasterAndOnlyThen) {
  EXPECT_GT(share_in_turns(10us, 11us), 0.95);
  EXPECT_LT(share_in_turns(12us, 11us), 0.15);
  EXPECT_LT(share_in_turns(12us, 11us), 0.02);
  EXPECT_GT(share_in_turns(12us, 30us), 0.85);
}

TEST_F(TakingTurns, BeginsAfterARunOfOneThreadAndEndsWhenAnotherCalls) {
  EXPECT_EQ(begin_turn(), TurnRules::kShortestRun + 1);
  send(7, 100);
  send(0);
  EXPECT_TRUE(rules.goes_on());
  send(8);
  EXPECT_FALSE(rules.goes_on());
}

TEST_F(TakingTurns, NeverBeginsAmongCallersThatAlternate) {
  for (int i = 0; i < 1000; ++i) {
    send(7 + i % 2, 3);
    ASSERT_FALSE(rules.is_due());
  }
}

TEST_F(TakingTurns, EndsAtALargeReadOrWrite) {
  struct {
    fuse_in_header header{.len = 80, .opcode = FUSE_READ, .pid = 7};
    fuse_read_in arguments{.size = 4096};
  } read;
  begin_turn();
  rules.note(read.header);
  EXPECT_TRUE(rules.goes_on());
  read.arguments.size = 1U << 20U;
  rules.note(read.header);
  EXPECT_FALSE(rules.goes_on());
  send(7, 100);
  EXPECT_FALSE(rules.is_due());
  pass(1s);
  begin_turn();
  rules.note({.len = 1U << 20U, .opcode = FUSE_WRITE, .pid = 7});
  EXPECT_FALSE(rules.goes_on());
}

TEST_F(TakingTurns, GrowsRareWhileTurnsAreShortAndComesBack) {
  const auto turns_of = [&](std::uint64_t requests) {
    for (int i = 0; i < 10; ++i) {
      begin_turn();
      send(7, requests);
      rules.end({});
    }
    return begin_turn();
  };
  EXPECT_EQ(turns_of(TurnRules::kWorthwhile - 1), TurnRules::kLongestRun);
  EXPECT_EQ(turns_of(TurnRules::kWorthwhile), TurnRules::kShortestRun);
}

TEST_F(TakingTurns, PausesAfterTheCompanionStarved) {
  begin_turn();
  rules.end(10ms);
  send(7, 100);
  pass(999ms);
  EXPECT_FALSE(rules.is_due());
  pass(1ms);
  EXPECT_TRUE(rules.is_due());
}

}  // namespace
}  // namespace lrufs::fuse
