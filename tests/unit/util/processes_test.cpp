#include "fs/util/processes.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/support/process.h"
#include "tests/support/system_reads.h"

namespace lrufs::cache {
namespace {

using test::SystemReads;

constexpr uid_t kUser = 1000;

TEST(Writers, ThatTakeTurnsAreEachLookedAtOnce) {
  const test::Process other = test::Process::fork([] { return ::pause(); });
  Processes processes;

  const SystemReads before = SystemReads::of_this_thread();
  for (int turn = 0; turn < 100; ++turn) {
    processes.check_visible(::getpid(), kUser);
    processes.check_visible(other.pid(), kUser);
  }
  EXPECT_EQ((SystemReads::of_this_thread() - before).calls, 2 + SystemReads::kCallsOfAsking);
  EXPECT_EQ(processes.warning(), std::nullopt);
}

TEST(Writers, ThatChangeTheirUserAreLookedAtAgain) {
  Processes processes;
  processes.check_visible(::getpid(), kUser);

  const SystemReads before = SystemReads::of_this_thread();
  processes.check_visible(::getpid(), kUser + 1);
  EXPECT_EQ((SystemReads::of_this_thread() - before).calls, 1 + SystemReads::kCallsOfAsking);
}

TEST(Writers, ThatAreHiddenAreNoticedAfterVisibleOnes) {
  constexpr pid_t kInAnotherNamespace = 0;
  Processes processes;
  processes.check_visible(::getpid(), kUser);
  processes.check_visible(kInAnotherNamespace, kUser);
  EXPECT_THAT(processes.warning().value_or(""), testing::HasSubstr("another pid namespace"));
}

}  // namespace
}  // namespace lrufs::cache
