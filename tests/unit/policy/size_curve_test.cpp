#include "policy/size_curve.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <list>
#include <random>
#include <vector>

#include "policy/limits.h"

namespace lrufs::policy {
namespace {

using Trace = std::vector<std::uint32_t>;

// SplitMix64.
PathHash hash_of(std::uint64_t key) {
  key += 0x9e3779b97f4a7c15;
  key = (key ^ (key >> 30U)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27U)) * 0x94d049bb133111eb;
  return PathHash{key ^ (key >> 31U)};
}

// From 1 KiB to 256 KiB, about 57 KiB on average.
std::uint64_t size_of(std::uint64_t key) {
  return std::uint64_t{1024} << (static_cast<std::uint64_t>(hash_of(~key)) % 9);
}

Trace zipf_trace(std::uint32_t keys, double skew, std::size_t length) {
  std::vector<double> weights(keys);
  for (std::uint32_t key = 0; key < keys; ++key) weights[key] = std::pow(key + 1, -skew);
  std::discrete_distribution<std::uint32_t> pick(weights.begin(), weights.end());
  std::mt19937 random(7);
  Trace trace(length);
  for (std::uint32_t& key : trace) key = pick(random);
  return trace;
}

Trace looping_trace(std::uint32_t keys, std::size_t laps) {
  Trace trace(keys * laps);
  for (std::size_t i = 0; i < trace.size(); ++i) trace[i] = static_cast<std::uint32_t>(i % keys);
  return trace;
}

// Which requests a real LRU cache hits.
std::vector<bool> run_lru(const Trace& trace, double max_size, double max_entries) {
  std::list<std::uint32_t> order;
  std::vector places(*std::ranges::max_element(trace) + 1, order.end());
  std::uint64_t size = 0;
  std::vector<bool> hits;
  for (const std::uint32_t key : trace) {
    hits.push_back(places[key] != order.end());
    if (hits.back()) {
      order.splice(order.end(), order, places[key]);
      continue;
    }
    places[key] = order.insert(order.end(), key);
    size += size_of(key);
    while (static_cast<double>(size) > max_size ||
           static_cast<double>(order.size()) > max_entries) {
      size -= size_of(order.front());
      places[order.front()] = order.end();
      order.pop_front();
    }
  }
  return hits;
}

enum class Arrival { kInPlace, kByRename };

void expect_curve_within(double points, const Trace& trace, std::uint64_t max_size,
                         std::uint64_t max_entries, Arrival arrival = Arrival::kInPlace) {
  const auto run = [&](double factor) {
    return run_lru(trace, static_cast<double>(max_size) * factor,
                   static_cast<double>(max_entries) * factor);
  };
  SizeCurve curve;
  curve.set_limits(max_size, max_entries);
  const std::vector<bool> real = run(1);
  for (std::size_t i = 0; i < trace.size(); ++i) {
    const PathHash path = hash_of(trace[i]);
    const std::uint64_t size = size_of(trace[i]);
    if (real[i]) {
      curve.hit(path, size);
    } else if (arrival == Arrival::kInPlace) {
      curve.put(path, size);
    } else {
      const PathHash temporary = hash_of(i + (std::uint64_t{1} << 32U));
      curve.put(temporary, size);
      curve.moved(temporary, path, size);
    }
  }
  const std::vector<CurvePoint> estimate = curve.estimate();
  ASSERT_EQ(estimate.size(), 5U);
  for (const CurvePoint& point : estimate) {
    const std::vector<bool> hits = run(point.factor);
    const auto count = static_cast<double>(std::count(hits.begin(), hits.end(), true));
    EXPECT_NEAR(point.hit_rate, count / static_cast<double>(trace.size()), points / 100)
        << "at " << point.factor << " times the limit";
  }
}

TEST(SizeCurve, IsExactWhileTheCacheIsSmall) {
  const Trace trace = zipf_trace(3000, 0.9, 20'000);
  expect_curve_within(1e-9, trace, 10U << 20U, kUnlimited);
  expect_curve_within(1e-9, trace, kUnlimited, 200);
  expect_curve_within(1e-9, trace, 11U << 20U, 200);
}

TEST(SizeCurve, IsWithinThreePointsOnASampledZipfTrace) {
  const Trace trace = zipf_trace(400'000, 0.8, 600'000);
  expect_curve_within(3, trace, std::uint64_t{2} << 30U, kUnlimited);
  expect_curve_within(3, trace, kUnlimited, 40'000, Arrival::kByRename);
}

TEST(SizeCurve, IsWithinThreePointsOnLoops) {
  expect_curve_within(3, looping_trace(300, 10), kUnlimited, 200, Arrival::kByRename);
  expect_curve_within(3, looping_trace(120'000, 3), std::uint64_t{4} << 30U, kUnlimited);
  expect_curve_within(3, looping_trace(120'000, 3), kUnlimited, 300'000);
}

TEST(SizeCurve, SaysNothingWithLittleDataWithoutALimitOrAfterAResize) {
  SizeCurve curve;
  const auto put = [&](int count) {
    for (int key = 0; key < count; ++key) curve.put(hash_of(key), 1);
  };
  put(1000);
  EXPECT_TRUE(curve.estimate().empty());
  curve.set_limits(10, kUnlimited);
  put(20);
  EXPECT_TRUE(curve.estimate().empty());
  put(1000);
  curve.set_limits(10, kUnlimited);
  EXPECT_FALSE(curve.estimate().empty());
  curve.set_limits(20, kUnlimited);
  EXPECT_TRUE(curve.estimate().empty());
}

TEST(SizeCurve, NoSizeWouldHaveHitAFileThatWasRemoved) {
  SizeCurve curve;
  curve.set_limits(kUnlimited, 10);
  for (int turn = 0; turn < 200; ++turn) {
    curve.removed(hash_of(1));
    curve.put(hash_of(1), 1);
  }
  EXPECT_EQ(curve.estimate().at(4).hit_rate, 0);
}

TEST(SizeCurve, FileTooLargeForASmallerCacheEvictsNothingThere) {
  SizeCurve curve;
  curve.set_limits(100, kUnlimited);
  for (int turn = 0; turn < 100; ++turn) {
    curve.hit(hash_of(1), 1);
    curve.hit(hash_of(2), 60);
  }
  EXPECT_NEAR(curve.estimate().at(0).hit_rate, 0.5, 0.01);
}

}  // namespace
}  // namespace lrufs::policy
