#include "fs/daemon/log.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "tests/support/files.h"

namespace lrufs::daemon {
namespace {

// What is in the file after `work` has logged.
std::string logged(LogLevel level, const std::function<void()>& work) {
  const test::Scratch scratch;
  {
    Log log(level);
    work();
    EXPECT_TRUE(log.write_to_file(scratch / "lrufs.log"));
  }
  return test::get(scratch / "lrufs.log").value();
}

TEST(Log, HoldsEarlyLinesAndEscapesThem) {
  const std::string text = logged(LogLevel::kInfo, [] {
    spdlog::debug("unseen");
    spdlog::warn("a\nb\x1b\xff");
  });
  EXPECT_THAT(text, testing::EndsWith(" warning: a\\nb\\x1b\\xff\n"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 1);
}

TEST(Log, AFloodIsCutShortAndHidesNoError) {
  const std::string text = logged(LogLevel::kInfo, [] {
    for (int turn = 0; turn < 1500; ++turn) spdlog::warn("again");
    spdlog::error("grave");
  });
  EXPECT_LT(std::ranges::count(text, '\n'), 500);
  EXPECT_THAT(text, testing::HasSubstr("lines that came too fast"));
  EXPECT_THAT(text, testing::HasSubstr("grave"));
}

TEST(Log, RotatesWithinTwoMebibytes) {
  const test::Scratch scratch;
  {
    Log log(LogLevel::kDebug);
    ASSERT_TRUE(log.write_to_file(scratch / "lrufs.log"));
    for (int turn = 0; turn < 400; ++turn) spdlog::debug(std::string(10'000, 'x'));
  }
  EXPECT_EQ(test::list(scratch.path()), (test::Names{"lrufs.1.log", "lrufs.log"}));
  EXPECT_LE(test::disk_use(scratch.path()), 2 * test::kMiB);
}

}  // namespace
}  // namespace lrufs::daemon
