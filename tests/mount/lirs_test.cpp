// --policy lirs

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

constexpr int kLoop = 100;

Args half_a_loop() {
  return {"--max-size", "50B"};
}

Args under_lirs(Args flags) {
  flags.insert(flags.end(), {"--policy", "lirs"});
  return flags;
}

Args numbered(const std::string& prefix, int count, const std::string& suffix = "") {
  Args names;
  for (int number = 0; number < count; ++number)
    names.push_back((prefix + std::to_string(number)).append(suffix));
  return names;
}

using Fill = std::function<void(const std::string& name)>;

// Reads each name, and fills those that are absent. Gives the number of hits.
int epoch(const Mount& cache, const Args& names, const Fill& fill = {}) {
  int hits = 0;
  for (const std::string& name : names) {
    if (cache.get(name)) {
      ++hits;
    } else if (fill) {
      fill(name);
    } else {
      cache.put(name, "1");
    }
  }
  return hits;
}

int hits_in_fourth_epoch(const Mount& cache, const Args& names, const Fill& fill = {}) {
  for (int count = 0; count < 3; ++count) epoch(cache, names, fill);
  return epoch(cache, names, fill);
}

TEST(Lirs, HitsInALoopAcrossRemountsUntilItIsSwitchedOff) {
  Mount cache(under_lirs(half_a_loop()));
  const Args shards = numbered("shard", kLoop);
  EXPECT_EQ(hits_in_fourth_epoch(cache, shards), 49);
  const Order before = cache.order();
  cache.remount();
  EXPECT_EQ(cache.order(), before);
  EXPECT_EQ(epoch(cache, shards), 49);
  cache.remount({"--policy", "lru"});
  EXPECT_EQ(hits_in_fourth_epoch(cache, shards), 0);
}

TEST(Lirs, KeepsTheOrderOfUseWhileThereIsAmpleRoom) {
  const Mount cache(under_lirs(half_a_loop()));
  put_each(cache, {"a", "b", "c"});
  EXPECT_EQ(cache.order(), (Order{"a", "b", "c"}));
}

TEST(Lirs, HitsInALoopOverTwiceAQuota) {
  const Mount cache(under_lirs({"--quota", "data/=50B"}));
  EXPECT_EQ(hits_in_fourth_epoch(cache, numbered("data/", kLoop)), 49);
}

TEST(Lirs, TakesAFileThatIsRenamedIntoPlaceAndReadBackForOneReference) {
  const Mount cache(under_lirs(half_a_loop()));
  put_fillers(cache, 50);
  const auto download = [&](const std::string& name) {
    cache.put("temporary", "1");
    EXPECT_EQ(move(cache / "temporary", cache / name), 0);
    EXPECT_TRUE(cache.get(name) && cache.get(name));
  };
  EXPECT_GE(hits_in_fourth_epoch(cache, numbered("shard", kLoop), download), 45);
}

TEST(Lirs, HitsInALoopOverGroups) {
  const Mount cache(under_lirs({"--max-size", "200B", "--group", "/shard*/"}));
  const auto fill = [&](const std::string& name) { put_each(cache, {name + ".index", name}); };
  EXPECT_GE(hits_in_fourth_epoch(cache, numbered("shard", 2 * kLoop, "/data"), fill), 2 * 45);
}

TEST(Lirs, HitsInALoopWithAFewLargeEntries) {
  const Mount cache(under_lirs({"--max-size", "100B"}));
  const auto fill = [&](const std::string& name) {
    put_each(cache, {name}, name.ends_with('9') ? 11 : 1);
  };
  EXPECT_GE(hits_in_fourth_epoch(cache, numbered("shard", kLoop), fill), 40);
}

TEST(Lirs, WhatIsReusedDisplacesWhatIsNotAndOutlastsAScan) {
  const Mount cache(under_lirs(half_a_loop()));
  const Args hot = numbered("hot", 20);
  put_fillers(cache, 50);
  EXPECT_EQ(hits_in_fourth_epoch(cache, hot), 20);
  epoch(cache, numbered("scan", 200));
  EXPECT_EQ(epoch(cache, hot), 20);
}

TEST(Lirs, AValueThatIsBeingFilledOutlastsOlderEntries) {
  const Mount cache(under_lirs({"--max-size", "50B", "--group", "/group/", "--stem", "*.a *.b"}));
  put_fillers(cache, 50);
  const Args parts{"folder/1", "group/1", "stem.a",  "folder/sub/2",
                   "group/2",  "stem.b",  "folder/3"};
  for (const std::string& part : parts) {
    put_each(cache, {part});
    put_each(cache, numbered("other" + std::to_string(cache.stat("puts")) + '-', 3));
  }
  EXPECT_THAT(cache.files(), testing::IsSupersetOf(parts));
}

TEST(Lirs, AFileThatItsWriterHasJustClosedOutlastsAnotherProcessesWrites) {
  const Mount cache(under_lirs(half_a_loop()));
  put_fillers(cache, 50);
  const Outcome job =
      cache.shell("printf 1 >mine; (printf 1 >a; printf 1 >b; printf 1 >c); cat mine");
  EXPECT_EQ(job.out, "1") << job;
}

// A default rule names the first file of such a pair, as pip writes it, and not the second.
TEST(Lirs, AllFilesOfAKnownToolsResultOutlastOlderEntries) {
  const Mount cache(under_lirs(half_a_loop()));
  put_fillers(cache, 50);
  Args parts;
  for (const char digit : {'1', '2', '3'}) {
    parts.push_back("http-v2/a/b/c/d/e/" + std::string(56, digit));
    parts.push_back(parts.back() + ".body");
  }
  put_each(cache, parts);
  put_each(cache, numbered("later", 3));
  EXPECT_THAT(cache.files(), testing::IsSupersetOf(parts));
}

TEST(Lirs, PassesOverOpenEntriesOfBothTiers) {
  const Mount cache(under_lirs({"--max-size", "4B"}));
  put_each(cache, {"a", "b", "c", "d"});
  std::vector<Descriptor> open;
  for (const char* name : {"a", "b", "d"}) open.push_back(open_file(cache / name, O_RDONLY));
  put_each(cache, {"e"});
  EXPECT_EQ(cache.files(), (Names{"a", "b", "d", "e"}));
  open.push_back(open_file(cache / "e", O_RDONLY));
  EXPECT_EQ(cache.try_put("f", "1"), ENOSPC);
}

TEST(Lirs, APointerLeavesBeforeWhatItPointsAt) {
  Mount cache = Mount::prepare();
  put(cache.scratch() / "rules", "pointer /index* /value*\n");
  cache.mount(under_lirs({"--max-size", "20B", "--rules", cache.scratch() / "rules"}));
  for (int round = 0; round < 60; ++round) {
    const std::string key = std::to_string(round);
    put_each(cache, {"value" + key}, 1 + (round % 4));
    put_each(cache, {"index" + key, "other" + key});
    for (const std::string& name : cache.files()) {
      ASSERT_TRUE(!name.starts_with("index") || cache.has("value" + name.substr(5))) << name;
    }
  }
}

TEST(Lirs, MaxAgeEvictsBehindAnEntryOnProbationThatStaysInUse) {
  const Mount cache(under_lirs({"--max-size", "4B", "--max-age", "1s"}));
  put_each(cache, {"old"});
  put_each(cache, {"large"}, 3);
  EXPECT_TRUE(eventually([&] { return append(cache / "large", "") == 0 && !cache.has("old"); }));
}

TEST(Lirs, StatsUnderLruSayWhenItWouldHitMuchMore) {
  const Mount cache(half_a_loop());
  hits_in_fourth_epoch(cache, numbered("hot", 40));
  EXPECT_THAT(cache.command("stats").out, testing::Not(testing::HasSubstr("--policy")));
  hits_in_fourth_epoch(cache, numbered("shard", kLoop));
  EXPECT_THAT(cache.command("stats").out, testing::HasSubstr("with --policy lirs"));
}

TEST(Lirs, StatsEstimateOtherSizes) {
  const Mount cache(under_lirs(half_a_loop()));
  hits_in_fourth_epoch(cache, numbered("shard", kLoop));
  const nlohmann::json curve = cache.stats().at("size_curve");
  ASSERT_EQ(curve.size(), 5U);
  EXPECT_EQ(curve[2].at("hit_rate"), cache.stats().at("hit_rate"));
  EXPECT_LT(curve[1].at("hit_rate"), curve[2].at("hit_rate"));
  EXPECT_GT(curve[3].at("hit_rate"), curve[2].at("hit_rate"));
  EXPECT_THAT(cache.command("stats").out, testing::HasSubstr("other sizes"));
}

TEST(Lirs, AnUnknownPolicyIsRefusedWithTheKnownOnes) {
  Mount cache = Mount::prepare();
  const Outcome outcome = cache.try_mount({"--policy", "lfu"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("give lru or lirs"));
}

}  // namespace
}  // namespace lrufs::test
