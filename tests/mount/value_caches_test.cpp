// lrufs as a cache of whole values: a compilation cache bounded by bytes, and one bounded by count.

#include <nlohmann/json.hpp>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

TEST(CompilationCache, AbsentKeyIsAMiss) {
  const Mount cache;
  EXPECT_EQ(cache.get("key"), std::nullopt);
  cache.put("key", "value");
  EXPECT_EQ(cache.get("key"), "value");
  EXPECT_EQ(cache.get("other"), std::nullopt);
}

TEST(CompilationCache, EmptyValueIsAHit) {
  Mount cache;
  cache.put("key", "");
  EXPECT_EQ(cache.get("key"), "");
  cache.remount();
  EXPECT_EQ(cache.get("key"), "");
}

TEST(CompilationCache, LeastRecentlyUsedValueLeaves) {
  const Mount cache({"--max-size", "2"});
  put_each(cache, {"a", "b", "c"});
  EXPECT_EQ(cache.files(), (Names{"b", "c"}));
  cache.get("b");
  put_each(cache, {"d"});
  EXPECT_EQ(cache.files(), (Names{"b", "d"}));
}

TEST(CompilationCache, EmptyValueNeedsNoRoomAndLeavesInItsTurn) {
  const Mount cache({"--max-size", "1"});
  cache.put("a", "1");
  cache.put("empty", "");
  EXPECT_EQ(cache.files(), (Names{"a", "empty"}));
  cache.put("b", "2");
  EXPECT_EQ(cache.files(), (Names{"empty", "b"}));
  cache.put("c", "3");
  EXPECT_EQ(cache.files(), Names{"c"});
}

TEST(CompilationCache, OrderDecidesEvictionAfterARestart) {
  Mount cache({"--max-size", "3"});
  put_each(cache, {"a", "b", "c"});
  cache.get("a");
  cache.remount();
  put_each(cache, {"d"});
  EXPECT_EQ(cache.files(), (Names{"a", "c", "d"}));
}

TEST(CompilationCache, OversizedValueIsRefusedAndTheRestStay) {
  const Mount cache({"--max-size", "4"});
  put_each(cache, {"a", "b"});
  EXPECT_EQ(cache.try_put("big", "12345"), EFBIG);
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
  cache.put("big", "1234");
  EXPECT_EQ(cache.files(), Names{"big"});
}

TEST(CompilationCache, WithoutALimitNothingLeaves) {
  const Mount cache({"--max-size", "unlimited"});
  put_fillers(cache, 200, 10 * kKiB);
  cache.put("sparse", "");
  EXPECT_EQ(truncate_to(cache / "sparse", 6 * kGiB), 0);
  EXPECT_EQ(cache.files().size(), 201U);
  EXPECT_TRUE(cache.stats().at("max_size").is_null());
}

TEST(CompilationCache, NewValueUnderAnOldKeyTakesOnlyItsOwnRoom) {
  const Mount cache({"--max-size", "4"});
  put_each(cache, {"a", "b"}, 2);
  cache.put("b", "xy");
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
  cache.put("b", "z");
  EXPECT_EQ(cache.get("b"), "z");
  EXPECT_EQ(cache.stat("size"), 3U);
}

TEST(CompilationCache, CountersTellHitsPutsEvictionsAndRejections) {
  const Mount cache({"--max-size", "2"});
  put_each(cache, {"a", "b", "c", "d", "e"});
  for (const char* name : {"a", "d", "e"}) cache.get(name);
  EXPECT_EQ(cache.try_put("big", "123"), EFBIG);
  EXPECT_EQ(cache.stat("puts"), 5U);
  EXPECT_EQ(cache.stat("evictions"), 3U);
  EXPECT_EQ(cache.stat("hits"), 2U);
  EXPECT_EQ(cache.stat("rejections"), 1U);
}

TEST(CountedCache, AddingPastTheCountEvictsWhateverTheSize) {
  const Mount cache({"--max-entries", "2"});
  cache.put("a", "");
  put_each(cache, {"b"}, kMiB);
  cache.put("c", "");
  EXPECT_EQ(cache.files(), (Names{"b", "c"}));
}

TEST(CountedCache, GettingProtects) {
  const Mount cache({"--max-entries", "2"});
  put_each(cache, {"a", "b"});
  EXPECT_EQ(cache.get("a"), value_of("a", 1));
  put_each(cache, {"c"});
  EXPECT_EQ(cache.files(), (Names{"a", "c"}));
}

TEST(CountedCache, ErasingFreesAPlace) {
  const Mount cache({"--max-entries", "2"});
  put_each(cache, {"a", "b"});
  EXPECT_EQ(erase(cache / "b"), 0);
  EXPECT_EQ(erase(cache / "b"), ENOENT);
  put_each(cache, {"c"});
  EXPECT_EQ(cache.files(), (Names{"a", "c"}));
}

TEST(CountedCache, ClearingEmptiesItAndItFillsAgain) {
  const Mount cache({"--max-entries", "2"});
  put_each(cache, {"a", "deep/b"});
  ASSERT_TRUE(cache.command("clear").ok());
  EXPECT_FALSE(cache.has("a"));
  EXPECT_EQ(cache.files(), Names{});
  EXPECT_EQ(cache.stat("entries"), 0U);
  EXPECT_EQ(cache.stat("size"), 0U);
  put_each(cache, {"c", "d"});
  EXPECT_EQ(cache.files(), (Names{"c", "d"}));
}

}  // namespace
}  // namespace lrufs::test
