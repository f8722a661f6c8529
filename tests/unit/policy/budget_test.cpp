#include "policy/budget.h"

#include <gtest/gtest.h>

namespace lrufs::policy {
namespace {

TEST(Budget, CacheThatIsExactlyFullIsWithinItsLimits) {
  const Budget budget{.limits = {.max_size = 10, .max_entries = 2, .max_inodes = 3},
                      .total = {10, 2, 3}};
  EXPECT_EQ(budget.exceeded(), std::nullopt);
}

TEST(Budget, NamesTheLimitThatIsExceeded) {
  const Limits limits{.max_size = 10, .max_entries = 2, .max_inodes = 3};
  EXPECT_EQ((Budget{limits, {11, 2, 3}}).exceeded(), Limit::kSize);
  EXPECT_EQ((Budget{limits, {10, 3, 3}}).exceeded(), Limit::kEntries);
  EXPECT_EQ((Budget{limits, {10, 2, 4}}).exceeded(), Limit::kInodes);
}

TEST(Budget, UncountedBytesEvictOnlyPastTheEntryLimit) {
  const Limits limits{.max_size = 10, .max_entry_size = 4};
  EXPECT_EQ((Budget{limits, {14}, {4}, {4}}).exceeded(), std::nullopt);
  EXPECT_EQ((Budget{limits, {15}, {5}, {5}}).exceeded(), Limit::kSize);
}

TEST(Budget, HeldBytesLimitGrowth) {
  const Budget budget{.limits = {.max_size = 10}, .total = {12}, .held = {8}, .uncounted = {2}};
  EXPECT_TRUE(budget.allows_growth(2, 2));
  EXPECT_FALSE(budget.allows_growth(2, 3));
}

TEST(Budget, EmptyFileFitsBesideKeptFilesThatAreOverTheLimit) {
  const Budget budget{.limits = {.max_size = 1}, .total = {5, 1, 1}, .held = {5, 1, 1}};
  EXPECT_EQ(budget.obstacle_to({0, 1, 1}), std::nullopt);
  EXPECT_EQ(budget.obstacle_to({1, 1, 1}), Limit::kSize);
}

TEST(Budget, NoLimitRefusesOnlyASumThatWouldOverflow) {
  const Budget budget{.limits = {.max_size = kUnlimited}, .total = {kUnlimited - 5}};
  EXPECT_TRUE(budget.allows_growth(0, 5));
  EXPECT_FALSE(budget.allows_growth(0, 6));
}

}  // namespace
}  // namespace lrufs::policy
