#include "fs/cache/remote/negative_cache.h"

#include "tests/unit/cache/remote/remote_fixture.h"

namespace lrufs::cache {
namespace {

TEST(RemovedNamesTest, ItHasEveryNameThatWasAddedAndHardlyAnyOther) {
  constexpr int kNames = 20'000;
  const auto hash = [](int number) { return hash_of({}, std::to_string(number)); };
  RemovedNames removed;
  EXPECT_FALSE(removed.has(hash(0)));
  for (int i = 0; i < kNames; ++i) removed.add(hash(i));
  int found = 0;
  int mistaken = 0;
  for (int i = 0; i < kNames; ++i) {
    found += removed.has(hash(i)) ? 1 : 0;
    mistaken += removed.has(hash(kNames + i)) ? 1 : 0;
  }
  EXPECT_EQ(found, kNames);
  EXPECT_LE(mistaken, 1);
}

TEST(RemovedNamesTest, WhatItSavesIsBoundedAndHasEveryName) {
  constexpr int kNames = 50'000;
  const auto hash = [](int number) { return hash_of({}, std::to_string(number)); };
  RemovedNames removed;
  for (int i = 0; i < kNames; ++i) removed.add(hash(i));
  std::string state;
  removed.save(state);
  EXPECT_LT(state.size(), 9U << 20U);
  RemovedNames restored;
  restored.restore(state);
  int found = 0;
  for (int i = 0; i < kNames; ++i) found += restored.has(hash(i)) ? 1 : 0;
  EXPECT_EQ(found, kNames);
  EXPECT_FALSE(restored.has(hash(kNames)));
}

TEST(FailedDownloadsTest, DamageHoldsForOneVersionAndOtherFailuresForThePath) {
  FailedDownloads failures;
  failures.add("damaged", 1, EBADMSG);
  failures.add("slow", 1, ETIMEDOUT);
  failures.add("replaced", 1, ESTALE);
  EXPECT_TRUE(failures.is_damaged("damaged", 1));
  EXPECT_FALSE(failures.is_damaged("damaged", 2));
  EXPECT_FALSE(failures.is_recent("damaged"));
  EXPECT_TRUE(failures.is_recent("slow"));
  EXPECT_FALSE(failures.is_damaged("slow", 1));
  EXPECT_FALSE(failures.is_recent("replaced"));
}

TEST(FailedDownloadsTest, OldFailuresGiveWayToNewOnes) {
  FailedDownloads failures;
  for (int i = 0; i <= 5000; ++i) failures.add(std::to_string(i), 1, EBADMSG);
  EXPECT_FALSE(failures.is_damaged("0", 1));
  EXPECT_TRUE(failures.is_damaged("5000", 1));
}

using NegativeCacheTest = RemoteTest;

TEST_F(NegativeCacheTest, ARemovedNameStaysAwayButAnEvictedOneComesBack) {
  for (const char* path : {"removed.obj", "evicted.obj"}) bucket.publish(path, "value");
  share({.max_entries = 1});
  EXPECT_EQ(get("evicted.obj"), "value");
  EXPECT_EQ(get("removed.obj"), "value");
  EXPECT_EQ(order(), Paths{"removed.obj"});
  ASSERT_TRUE(remove("removed.obj"));
  EXPECT_EQ(get("removed.obj"), std::nullopt);
  EXPECT_EQ(get("evicted.obj"), "value");
  reopen();
  EXPECT_EQ(get("removed.obj"), "value");
}

TEST_F(NegativeCacheTest, ADamagedObjectIsDownloadedOnceUntilItIsReplaced) {
  bucket.publish("a.obj", "value");
  bucket.damage("a.obj");
  share();
  EXPECT_EQ(get("a.obj"), std::nullopt);
  EXPECT_FALSE(look_up("a.obj"));
  EXPECT_EQ(downloads(), 1);
  bucket.publish("a.obj", "value");
  EXPECT_EQ(get("a.obj"), "value");
}

}  // namespace
}  // namespace lrufs::cache
