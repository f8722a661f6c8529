#include "policy/comparison.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace lrufs::policy {
namespace {

using Requests = std::vector<PathHash>;

Requests distinct_paths(std::size_t count) {
  std::mt19937_64 random(count);
  Requests paths(count);
  for (PathHash& path : paths) path = PathHash{random()};
  return paths;
}

Requests loop_over(std::size_t count, int epochs) {
  const Requests paths = distinct_paths(count);
  Requests trace;
  for (int epoch = 0; epoch < epochs; ++epoch)
    trace.insert(trace.end(), paths.begin(), paths.end());
  return trace;
}

// Plays the trace in a cache under `policy`, and tells the comparison. Gives the hit rate.
double play_under(const Requests& trace, Policy policy, std::uint64_t entries,
                  Comparison& comparison) {
  Simulation cache(policy);
  cache.set_limits({.max_size = entries});
  comparison.set_limits(entries, kUnlimited);
  double hits = 0;
  for (const PathHash path : trace) {
    if (cache.request(path, 1)) {
      ++hits;
      comparison.hit(path, 1);
    } else {
      comparison.put(path, 1);
    }
  }
  return hits / static_cast<double>(trace.size());
}

TEST(Comparison, IsExactWhileAllPathsAreInTheSample) {
  Comparison under_lru(Policy::kLru);
  Comparison under_lirs(Policy::kLirs);
  EXPECT_EQ(play_under(loop_over(200, 5), Policy::kLru, 100, under_lru), 0);
  EXPECT_DOUBLE_EQ(play_under(loop_over(200, 5), Policy::kLirs, 100, under_lirs), 4 * 99 / 1000.0);
  EXPECT_EQ(under_lru.hit_rate_of_other(), 4 * 99 / 1000.0);
  EXPECT_EQ(under_lirs.hit_rate_of_other(), 0);
}

TEST(Comparison, IsCloseOnASample) {
  Comparison comparison(Policy::kLru);
  play_under(loop_over(40'000, 4), Policy::kLru, 20'000, comparison);
  EXPECT_NEAR(comparison.hit_rate_of_other().value_or(0), 0.37, 0.02);
}

TEST(Comparison, SeesNoGainInMissesThatNeitherPolicyCaused) {
  Comparison comparison(Policy::kLru);
  comparison.set_limits(1000, kUnlimited);
  EXPECT_EQ(comparison.hit_rate_of_other(), std::nullopt);
  for (const PathHash path : loop_over(200, 5)) comparison.put(path, 1);  // as under a small quota
  EXPECT_EQ(comparison.hit_rate_of_other(), 0);
}

TEST(Comparison, TakesARenamedFileForARequestOfItsNewPath) {
  Comparison comparison(Policy::kLru);
  comparison.set_limits(100, kUnlimited);
  for (const PathHash path : loop_over(200, 5)) {
    comparison.put(PathHash{1}, 1);
    comparison.moved(PathHash{1}, path, 1);
  }
  EXPECT_NEAR(comparison.hit_rate_of_other().value_or(0), 0.39, 0.02);
}

TEST(Replacement, LirsRemembersNoMoreGhostsThanItIsAllowed) {
  const auto lirs = Replacement::make(Policy::kLirs, 64);
  const Requests paths = distinct_paths(1000);
  for (const PathHash path : paths) lirs->evicting({}, {path, 7, Tier::kProbation});
  const auto is_remembered = [&](PathHash path) {
    return lirs->earns_main({.path = path, .now = 7});
  };
  EXPECT_EQ(std::ranges::count_if(paths, is_remembered), 64);
}

TEST(Replacement, LirsHitsInShuffledEpochsOverTwiceTheCache) {
  Requests paths = distinct_paths(600);
  Simulation cache(Policy::kLirs);
  cache.set_limits({.max_size = 300});
  std::mt19937 random(paths.size());
  double hits = 0;
  for (int epoch = 0; epoch < 6; ++epoch) {
    std::ranges::shuffle(paths, random);
    for (const PathHash path : paths) hits += cache.request(path, 1) ? 1 : 0;
  }
  EXPECT_GT(hits / (5 * 600), 0.45);
}

}  // namespace
}  // namespace lrufs::policy
