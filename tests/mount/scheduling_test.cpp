// The time slices of the daemon's threads. They keep a hit quick beside large writes, and can be
// checked without a clock.

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <random>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

using namespace std::chrono_literals;

std::chrono::nanoseconds slice_of(pid_t thread) {
  std::array<std::int64_t, 6> attributes{};  // struct sched_attr
  EXPECT_EQ(error_of(::syscall(SYS_sched_getattr, thread, &attributes, sizeof attributes, 0)), 0);
  return std::chrono::nanoseconds(attributes[3]);
}

Names threads_with_slice(pid_t process, std::chrono::nanoseconds slice) {
  const Path tasks = Path("/proc") / std::to_string(process) / "task";
  Names names;
  for (const std::string& thread : list(tasks)) {
    if (slice_of(std::stoi(thread)) != slice) continue;
    const std::string line = get(tasks / thread / "comm").value_or("");
    names.insert(line.substr(0, line.find('\n')));
  }
  return names;
}

// A thread gets its short slice when it first offers to yield.
TEST(Scheduling, ThreadsThatCopyBytesYieldAndTheRequestThreadGoesAheadOfThem) {
  if (!kernel_is_at_least("6.12")) GTEST_SKIP() << "older kernels have one slice for all threads";
  constexpr std::uint64_t kBlock = 64 * kKiB;
  constexpr std::uint64_t kBlocks = 256;
  const Mount cache({"--max-size", "16M"});
  const std::string value = value_of("large", kBlocks * kBlock);
  cache.put("large", value);

  // Scattered edits leave segments partly dead, so the cleaner has to copy.
  const Descriptor file = open_file(cache / "large", O_WRONLY);
  std::mt19937_64 random(1);
  for (std::uint64_t edit = 0; edit < 4 * kBlocks; ++edit) {
    ASSERT_EQ(write_at(file, random() % kBlocks * kBlock, value.substr(0, kBlock)), 0);
  }

  const Names copiers{"lrufs-clean", "lrufs-commit", "rocksdb:high"};
  EXPECT_TRUE(eventually(
      [&] { return std::ranges::includes(threads_with_slice(cache.pid(), 200us), copiers); }));
  EXPECT_EQ(slice_of(cache.pid()), 100us);
}

}  // namespace
}  // namespace lrufs::test
