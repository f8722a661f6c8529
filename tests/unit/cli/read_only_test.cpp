// These speak to a real daemon without the command line, which has a check of its own.

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>

#include "fs/control/client.h"
#include "tests/support/mount.h"
#include "tests/support/results.h"

namespace lrufs::control {
namespace {

int error_of_asking(const test::Mount& cache, Verb verb) {
  const auto answer = Client(*locate(cache.root())->mount).call({.verb = verb, .path = "x"}, {});
  return test::code_of(answer);
}

int remount(const test::Mount& cache, unsigned flags) {
  return test::error_of(::mount(nullptr, cache.root().c_str(), nullptr, MS_REMOUNT | flags, ""));
}

TEST(ReadOnlyDaemon, RefusesEveryChange) {
  test::Mount cache;
  cache.put("x", "1");
  cache.remount({"-o", "ro"});
  for (const Verb verb : {Verb::kResize, Verb::kClear, Verb::kPin, Verb::kUnpin, Verb::kImport}) {
    EXPECT_EQ(error_of_asking(cache, verb), EROFS);
  }
  EXPECT_EQ(error_of_asking(cache, Verb::kClearDryRun), 0);
  EXPECT_EQ(cache.get("x"), "1");
}

TEST(ReadOnlyDaemon, FollowsRemountsAndTheClientsOwnView) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can remount";
  const test::Mount cache({"--memory"});
  cache.put("x", "1");
  ASSERT_EQ(remount(cache, MS_RDONLY), 0);
  EXPECT_EQ(error_of_asking(cache, Verb::kClear), EROFS);
  ASSERT_EQ(remount(cache, 0), 0);
  const auto as_container = [&] {
    if (::unshare(CLONE_NEWNS) != 0 || remount(cache, MS_BIND | MS_RDONLY) != 0) return 0;
    return error_of_asking(cache, Verb::kClear);
  };
  EXPECT_EQ(test::Process::fork(as_container).wait().status, EROFS);
  EXPECT_TRUE(cache.has("x"));
  EXPECT_EQ(error_of_asking(cache, Verb::kClear), 0);
  EXPECT_FALSE(cache.has("x"));
}

}  // namespace
}  // namespace lrufs::control
