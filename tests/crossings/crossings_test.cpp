#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/crossings/shrinker.h"

namespace lrufs::crossings {
namespace {

std::uint64_t setting(const char* variable, std::uint64_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : usual;
}

// `thousandths` is its share of all operations.
void expect_no_fault(Pace pace, bool restarts, std::uint64_t thousandths) {
  const std::uint64_t all = setting("LRUFS_CROSSINGS_OPERATIONS", LRUFS_USUAL_OPERATIONS);
  const Findings findings = search({.pace = pace,
                                    .restarts = restarts,
                                    .first_seed = setting("LRUFS_CROSSINGS_SEED", 1),
                                    .operations = ((all * thousandths) + 999) / 1000});
  fmt::print("{} operations, {} seeds, {} failed\n", findings.operations, findings.seeds,
             findings.failed_seeds);
  std::fflush(stdout);
  EXPECT_GT(findings.operations, 0);
  for (const Fault& found : findings.faults) {
    const std::chrono::seconds time(setting("LRUFS_CROSSINGS_SHRINK_SECONDS", 20));
    const Fault fault = shrink(found, time);
    ADD_FAILURE() << fmt::format("LRUFS_CROSSINGS_SEED={}: {}: {}\n{}", fault.seed, fault.kind,
                                 fault.detail, describe(fault.script));
  }
}

TEST(Crossings, KeepTheContractAfterEachOperation) {
  expect_no_fault(Pace::kWatched, false, 100);
}

TEST(Crossings, EndTheSameWhenNobodyLooks) {
  expect_no_fault(Pace::kTwice, false, 15);
}

TEST(Crossings, KeepTheSumsWhenCallsOvertakeEviction) {
  expect_no_fault(Pace::kHurried, false, 880);
}

TEST(Crossings, KeepTheContractAcrossRestarts) {
  expect_no_fault(Pace::kWatched, true, 4);
}

TEST(Crossings, KeepTheSumsWhenRestartsOvertakeEviction) {
  expect_no_fault(Pace::kHurried, true, 1);
}

}  // namespace
}  // namespace lrufs::crossings
