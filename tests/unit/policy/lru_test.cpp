#include "policy/lru.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

namespace lrufs::policy {
namespace {

struct Standee : LruHook {
  [[nodiscard]] Rank rank() const { return {use, id}; }
  std::uint64_t use = 0;
  std::uint64_t id = 0;
};

class LruTest : public testing::Test {
 protected:
  LruTest() {
    for (std::size_t id = 0; id < items.size(); ++id) items[id].id = id;
  }

  void use(std::size_t id) {
    if (items[id].is_linked()) line.erase(items[id]);
    items[id].use = ++uses;
    line.insert(items[id]);
  }

  std::vector<std::uint64_t> rest(Lru<Standee>::Cursor& cursor) {
    std::vector<std::uint64_t> ids;
    while (const Standee* item = line.advance(cursor)) ids.push_back(item->id);
    return ids;
  }

  std::vector<std::uint64_t> order() { return rest(*line.cursor()); }

  std::array<Standee, 32> items;
  Lru<Standee> line;
  std::uint64_t uses = 0;
};

using Ids = std::vector<std::uint64_t>;

TEST_F(LruTest, EmptyLineHasNoOldest) {
  EXPECT_EQ(line.oldest(), nullptr);
  EXPECT_EQ(order(), Ids());
}

TEST_F(LruTest, UseMovesAnItemToTheEnd) {
  for (const int id : {0, 1, 2, 0}) use(id);
  EXPECT_EQ(order(), Ids({1, 2, 0}));
}

TEST_F(LruTest, EqualUsesStandTogetherInOrderOfTheirTies) {
  for (const int id : {9, 5, 1}) use(id);
  items[7].use = items[3].use = items[5].use;
  line.insert(items[7]);
  line.insert(items[3], &items[5]);
  EXPECT_EQ(order(), Ids({9, 3, 5, 7, 1}));
}

TEST_F(LruTest, CursorStepsPastAnItemThatLeaves) {
  for (const int id : {0, 1, 2, 3}) use(id);
  const auto cursor = line.cursor();
  line.advance(*cursor);
  line.erase(items[1]);
  use(2);
  EXPECT_EQ(rest(*cursor), Ids({3, 2}));
}

TEST_F(LruTest, OrderIsThatOfRanksWhateverTheHint) {
  std::mt19937 random(1);
  std::set<Rank> model;
  for (int step = 0; step < 5000; ++step) {
    Standee& item = items[random() % items.size()];
    Standee& near = items[random() % items.size()];
    if (item.is_linked()) {
      model.erase(item.rank());
      line.erase(item);
    } else {
      item.use = random() % 20;
      line.insert(item, near.is_linked() ? &near : nullptr);
      model.insert(item.rank());
    }
    Ids expected;
    for (const Rank& rank : model) expected.push_back(rank.tie);
    ASSERT_EQ(order(), expected) << "step " << step;
  }
}

}  // namespace
}  // namespace lrufs::policy
