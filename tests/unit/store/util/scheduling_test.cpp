#include "store/util/scheduling.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <random>
#include <thread>

#include "store/format/format.h"
#include "tests/support/process.h"
#include "tests/unit/store/driver.h"

namespace {

constexpr std::array<std::string_view, 3> kCopiers{"lrufs-clean", "lrufs-commit", "rocksdb:high"};
std::array<std::atomic<int>, kCopiers.size()> yields;

}  // namespace

// Stands in for the C library's, to count the yields of those threads.
extern "C" int sched_yield() noexcept {
  std::array<char, 16> name{};
  ::pthread_getname_np(::pthread_self(), name.data(), name.size());
  for (std::size_t i = 0; i < kCopiers.size(); ++i) yields[i] += kCopiers[i] == name.data() ? 1 : 0;
  return static_cast<int>(::syscall(SYS_sched_yield));
}

namespace lrufs::store {
namespace {

class StoreThreads : public testing::Test {
 protected:
  void SetUp() override {
    if (!test::kernel_is_at_least("6.12") || ::sched_getscheduler(0) != SCHED_OTHER) {
      GTEST_SKIP() << "threads yield only where they can have short time slices";
    }
  }

  // Scattered edits of a full store leave segments partly dead, so writers wait for the cleaner.
  static void expect_all_to_yield(const Options& options) {
    constexpr std::uint64_t kBlocks = 256;
    for (std::atomic<int>& count : yields) count = 0;
    Driver store(options);
    store->set_size_limit(kBlocks * kBlockSize);
    const InodeNumber inode = store.add(kBlocks * kBlockSize);
    const std::string block = contents_of(inode, kBlockSize);
    std::mt19937 random(1);
    for (std::uint64_t edit = 0; edit < 4 * kBlocks; ++edit) {
      store.write(inode, random() % kBlocks * kBlockSize, block);
    }
    for (std::size_t i = 0; i < kCopiers.size(); ++i) {
      EXPECT_TRUE(test::eventually([&] { return yields[i] > 0; })) << kCopiers[i];
    }
  }
};

TEST_F(StoreThreads, YieldWhileTheyCopyToADisk) {
  const test::Scratch scratch;
  expect_all_to_yield({.folder = scratch.path()});
}

TEST_F(StoreThreads, YieldWhileTheyCopyInMemory) {
  expect_all_to_yield({});
}

}  // namespace
}  // namespace lrufs::store
