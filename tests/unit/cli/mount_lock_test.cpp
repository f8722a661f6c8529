#include "fs/daemon/mount_lock.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/support/process.h"

namespace lrufs::daemon {
namespace {

constexpr std::chrono::milliseconds kBriefly{30};

TEST(MountLock, AWaiterGivesUpAndNamesTheHolder) {
  const test::Scratch folder;
  Result<Descriptor> held = lock_mount_point(folder / "a", kBriefly);
  EXPECT_THAT(lock_mount_point(folder / "a", kBriefly).error().message,
              testing::HasSubstr("pid " + std::to_string(::getpid())));
  EXPECT_TRUE(lock_mount_point(folder / "b", kBriefly).value());
  held->reset();
  EXPECT_TRUE(lock_mount_point(folder / "a", kBriefly).value());
}

TEST(MountLock, AnotherUserCannotPreventAMount) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  const test::Scratch folder;
  test::Gate locked;
  const test::Process stranger = test::Process::fork([&] {
    if (::setuid(65533) != 0) return 1;
    const Result<Descriptor> held = lock_mount_point(folder.path(), kBriefly);
    locked.open();
    return ::pause();
  });
  ASSERT_TRUE(locked.wait());
  EXPECT_FALSE(lock_mount_point(folder.path(), kBriefly).value()) << "it goes on without the lock";
}

}  // namespace
}  // namespace lrufs::daemon
