#include "store/remote/health.h"

#include <gtest/gtest.h>

#include "tests/support/waiting.h"

namespace lrufs::remote {
namespace {

using namespace std::chrono_literals;
using namespace test;

TEST(Health, OnlyAProbeThatBeganInAnOutageEndsIt) {
  Gate asked;
  Gate answered;
  Health health(
      [&] {
        asked.open();
        EXPECT_TRUE(answered.wait());
        return Result<>();
      },
      1h);
  ASSERT_TRUE(asked.wait());
  for (int i = 0; i < 3; ++i) health.waited(Wait::kLookup, Clock::now(), Went::kBadly);
  EXPECT_FALSE(health.is_up());

  answered.open();
  ASSERT_TRUE(health.await_first_probe(Clock::now() + kPatience));
  EXPECT_FALSE(health.is_up());

  answered.open();
  health.hurry();
  EXPECT_TRUE(eventually([&] { return health.is_up(); }));
}

}  // namespace
}  // namespace lrufs::remote
