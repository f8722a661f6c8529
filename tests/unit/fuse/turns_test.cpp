#include "fs/fuse/turns.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>

#include "tests/support/waiting.h"

namespace lrufs::fuse {
namespace {

cpu_set_t affinity_of(pid_t thread) {
  cpu_set_t cores{};
  EXPECT_EQ(::sched_getaffinity(thread, sizeof cores, &cores), 0);
  return cores;
}

// The test's own thread is the caller. It waits in `take_if_due`, as a caller waits for its answer.
// A turn may end before it begins, on a busy machine, so each test offers turns until one is taken.
class Companion : public testing::Test {
 protected:
  void send(pid_t thread) {
    turns.note({.opcode = FUSE_LOOKUP, .pid = static_cast<std::uint32_t>(thread)});
  }

  void take_turns_until(const bool& has_happened) {
    ASSERT_TRUE(test::eventually([&] {
      for (std::uint64_t i = 0; i <= TurnRules::kLongestRun; ++i) send(caller);
      turns.take_if_due();
      return has_happened;
    }));
    EXPECT_FALSE(turns.is_taking());
  }

  const pid_t caller = static_cast<pid_t>(::syscall(SYS_gettid));  // glibc 2.28 has no gettid
  std::function<bool()> round;
  std::atomic<bool> is_woken = false;
  Turns turns{[this] { return round(); },
              [this] {
                is_woken = true;
                is_woken.notify_one();
              }};
};

TEST_F(Companion, ServesOnOneCoreInTheIdleClassAndLeavesTheCallerAlone) {
  const cpu_set_t before = affinity_of(caller);
  bool was_tied = false;
  round = [&] {
    send(caller);
    const cpu_set_t cores = affinity_of(0);
    was_tied = CPU_COUNT(&cores) == 1 && ::sched_getscheduler(0) == SCHED_IDLE;
    return false;
  };
  take_turns_until(was_tied);
  const cpu_set_t after = affinity_of(caller);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
  EXPECT_EQ(::sched_getscheduler(caller), SCHED_OTHER);
}

TEST_F(Companion, GivesTheLoopBackWhenAnotherThreadCalls) {
  bool has_served = false;
  round = [&] {
    EXPECT_FALSE(std::exchange(has_served, true));
    send(caller + 1);
    return true;
  };
  take_turns_until(has_served);
}

TEST_F(Companion, IsWokenToGiveTheLoopBackWhenNobodyCalls) {
  bool has_slept = false;
  round = [&] {
    is_woken.wait(false);
    has_slept = true;
    return true;
  };
  take_turns_until(has_slept);
}

}  // namespace
}  // namespace lrufs::fuse
