#include "policy/growth.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace lrufs::policy {
namespace {

// Each go adds one file of that size, and the last has not ended.
Growth after_goes(std::initializer_list<std::int64_t> sizes) {
  Growth growth;
  for (const std::int64_t size : sizes) {
    growth = growth.ended();
    growth.add({1, size});
  }
  return growth;
}

TEST(Growth, ShowsACollectionOnceThreeLaterGoesHaveAddedAsMuchAsTheFirst) {
  EXPECT_FALSE(Growth().shows_a_collection());
  EXPECT_TRUE(after_goes({30, 10, 10, 10}).shows_a_collection());
  EXPECT_FALSE(after_goes({31, 10, 10, 10}).shows_a_collection());
  EXPECT_TRUE(after_goes({31, 10, 10, 10, 1}).shows_a_collection());
  EXPECT_FALSE(after_goes({1, 1000, 1000}).shows_a_collection());
}

TEST(Growth, AGoWithoutBytesIsNone) {
  EXPECT_TRUE(after_goes({0, 0, 5}).is_in_first_go());
  EXPECT_FALSE(after_goes({0, 1, 1, 1}).shows_a_collection());
  EXPECT_FALSE(after_goes({1, 1, 0, 1}).shows_a_collection());
}

TEST(Growth, ATemporaryFileOrAReplacementAddsNothing) {
  Growth growth = after_goes({1, 1, 1, 50});
  growth.add(-Addition{1, 50});
  EXPECT_FALSE(growth.shows_a_collection());
  growth.add({1, 50});
  growth.add(-Addition{1, 10});
  EXPECT_FALSE(growth.shows_a_collection());
  EXPECT_EQ(growth.ended().later_bytes, 2U);
}

TEST(Growth, TheFirstGoIsAtLeastWhatTheFolderHoldsAtItsEnd) {
  EXPECT_EQ(after_goes({10}).ended(25).first_bytes, 25U);
  EXPECT_EQ(after_goes({10, 1}).ended(25).first_bytes, 10U);
}

TEST(Growth, AsOneGoItBeginsAnewWithAllItsBytes) {
  const Growth whole = after_goes({1, 2, 3, 4}).as_one_go(5);
  EXPECT_EQ(whole.first_bytes, 10U);
  EXPECT_EQ(whole.later_goes, 0U);
  EXPECT_FALSE(whole.is_in_first_go() || whole.shows_a_collection());
  EXPECT_EQ(Growth().as_one_go(5).first_bytes, 5U);
}

}  // namespace
}  // namespace lrufs::policy
