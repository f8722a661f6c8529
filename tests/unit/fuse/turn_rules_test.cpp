#include "fs/fuse/turn_rules.h"

#include <gtest/gtest.h>

namespace lrufs::fuse {
namespace {

using namespace std::chrono_literals;

class TakingTurns : public testing::Test {
 protected:
  void send(std::uint32_t thread, std::uint64_t count = 1) {
    for (; count > 0; --count) rules.note({.len = 64, .opcode = FUSE_LOOKUP, .pid = thread});
  }

  // How many requests of one thread it takes.
  std::uint64_t begin_turn() {
    std::uint64_t count = 0;
    for (; !rules.is_due(now) && count < 10'000; ++count) send(7);
    rules.begin();
    return count;
  }

  TurnRules rules;
  TurnRules::Clock::time_point now;
};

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
    ASSERT_FALSE(rules.is_due(now));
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
  begin_turn();
  rules.note({.len = 1U << 20U, .opcode = FUSE_WRITE, .pid = 7});
  EXPECT_FALSE(rules.goes_on());
}

TEST_F(TakingTurns, GrowsRareWhileTurnsAreShortAndComesBack) {
  const auto turns_of = [&](std::uint64_t requests) {
    for (int i = 0; i < 10; ++i) {
      begin_turn();
      send(7, requests);
      rules.end(now, {});
    }
    return begin_turn();
  };
  EXPECT_EQ(turns_of(TurnRules::kWorthwhile - 1), TurnRules::kLongestRun);
  EXPECT_EQ(turns_of(TurnRules::kWorthwhile), TurnRules::kShortestRun);
}

TEST_F(TakingTurns, PausesAfterTheCompanionStarved) {
  begin_turn();
  rules.end(now, 10ms);
  send(7, 2000);
  EXPECT_FALSE(rules.is_due(now + 999ms));
  EXPECT_TRUE(rules.is_due(now + 1s));
}

}  // namespace
}  // namespace lrufs::fuse
