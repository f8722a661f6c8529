#include "fs/util/system_processes.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tests/support/system_reads.h"

namespace lrufs::cache {
namespace {

using test::SystemReads;

constexpr uid_t kUser = 1000;

TEST(Writers, ThatTakeTurnsAreEachLookedAtOnce) {
  const test::Process other = test::Process::fork([] { return ::pause(); });
  SystemProcesses processes;

  const SystemReads before = SystemReads::of_this_thread();
  for (int turn = 0; turn < 100; ++turn) {
    processes.check_visible(::getpid(), kUser);
    processes.check_visible(other.pid(), kUser);
  }
  EXPECT_EQ((SystemReads::of_this_thread() - before).calls, 2 + SystemReads::kCallsOfAsking);
  EXPECT_EQ(processes.warning(), std::nullopt);
}

TEST(Writers, ThatChangeTheirUserAreLookedAtAgain) {
  SystemProcesses processes;
  processes.check_visible(::getpid(), kUser);

  const SystemReads before = SystemReads::of_this_thread();
  processes.check_visible(::getpid(), kUser + 1);
  EXPECT_EQ((SystemReads::of_this_thread() - before).calls, 1 + SystemReads::kCallsOfAsking);
}

TEST(Writers, ThatAreHiddenAreNoticedAfterVisibleOnes) {
  constexpr pid_t kInAnotherNamespace = 0;
  SystemProcesses processes;
  processes.check_visible(::getpid(), kUser);
  processes.check_visible(kInAnotherNamespace, kUser);
  EXPECT_THAT(processes.warning().value_or(""), testing::HasSubstr("another pid namespace"));
}

TEST(Descriptors, ThatOnlyReadAreNoRedirection) {
  const test::Scratch scratch;
  const std::string path = scratch / "file";
  const Descriptor reader(::open(path.c_str(), O_RDONLY | O_CREAT, 0600));
  struct stat status{};
  ASSERT_EQ(::fstat(reader.get(), &status), 0);
  const store::InodeNumber inode{status.st_ino};
  SystemProcesses processes;
  EXPECT_FALSE(processes.may_be_redirected_to(::getpid(), inode));

  const Descriptor writer(::open(path.c_str(), O_WRONLY));
  EXPECT_TRUE(processes.may_be_redirected_to(::getpid(), inode));
}

TEST(Signals, ThatAreBlockedInterruptNothing) {
  SystemProcesses processes;
  sigset_t blocked;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGUSR1);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  ASSERT_EQ(::raise(SIGUSR1), 0);
  EXPECT_FALSE(processes.is_interrupted(::getpid()));
  EXPECT_EQ(::sigwaitinfo(&blocked, nullptr), SIGUSR1);
  ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);

  EXPECT_TRUE(processes.is_interrupted(0));
}

TEST(Groups, AreThoseOfTheProcess) {
  std::vector<gid_t> own(::getgroups(0, nullptr));
  ASSERT_GE(::getgroups(static_cast<int>(own.size()), own.data()), 0);
  SystemProcesses processes;
  EXPECT_EQ(processes.groups_of(::getpid()), own);
  EXPECT_EQ(processes.groups_of(0), std::nullopt);
}

}  // namespace
}  // namespace lrufs::cache
