#include "policy/order.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

namespace lrufs::policy {
namespace {

struct RankedItem : OrderHook {
  [[nodiscard]] Rank rank() const { return place; }
  Rank place;
  bool listed = false;
};

TEST(Order, EmptyOneHasNoFirstOrLast) {
  const Order<RankedItem> order;
  EXPECT_EQ(order.first(), nullptr);
  EXPECT_EQ(order.last(), nullptr);
}

TEST(Order, TierOutranksUseAndUseOutranksTie) {
  EXPECT_LT((Rank{Tier::kProbation, 9, 9}), (Rank{Tier::kMain, 1, 1}));
  EXPECT_LT((Rank{Tier::kMain, 9, 9}), (Rank{Tier::kKept, 1, 1}));
  EXPECT_LT((Rank{Tier::kMain, 1, 9}), (Rank{Tier::kMain, 2, 1}));
}

TEST(Order, FollowsRanksWhateverTheOrderOfInsertion) {
  std::mt19937 random(1);
  std::array<RankedItem, 32> items;
  Order<RankedItem> order;
  std::set<Rank> model;
  for (int step = 0; step < 5000; ++step) {
    const std::size_t id = random() % items.size();
    RankedItem& item = items[id];
    if (item.listed) {
      model.erase(item.rank());
      order.erase(item);
    } else {
      item.place = {static_cast<Tier>(random() % 3), random() % 20, id};
      model.insert(item.rank());
      order.insert(item);
    }
    item.listed = !item.listed;

    std::vector<Rank> ranks;
    for (RankedItem* at = order.first(); at != nullptr; at = order.after(*at)) {
      ranks.push_back(at->rank());
    }
    ASSERT_EQ(ranks, std::vector(model.begin(), model.end())) << "step " << step;
    const auto next = model.lower_bound(item.rank());
    ASSERT_EQ(order.from(item.rank()), next != model.end() ? &items[next->tie] : nullptr);
  }
}

}  // namespace
}  // namespace lrufs::policy
