// Whatever its users do, the daemon stays within its memory.

#include <gtest/gtest.h>
#include <unistd.h>

#include <iostream>

#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

class StoreMemory : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer takes memory of its own";
#endif
  }

  void expect_peak_within(std::uint64_t bound) const {
    const std::uint64_t peak = cache.peak_memory();
    std::cout << "peak: " << peak / kMiB << " MiB; the bound is " << bound / kMiB << " MiB\n";
    EXPECT_LE(peak, bound);
  }

  const std::string value = value_of("value", kMiB);
  Mount cache = Mount::prepare();
};

TEST_F(StoreMemory, StaysBoundedWhileALargeFileIsWrittenEditedAndRead) {
  constexpr std::uint64_t kSize = 384 * kMiB;
  cache.mount();
  for (const int flags : {O_WRONLY | O_CREAT, O_RDWR | O_DIRECT}) {
    const Descriptor file = open_file(cache / "large", flags);
    for (std::uint64_t done = 0; done < kSize; done += kMiB) ASSERT_EQ(write_all(file, value), 0);
  }
  const Descriptor file = open_file(cache / "large", O_RDONLY);
  for (std::uint64_t at = 0; at < kSize; at += kMiB) ASSERT_TRUE(read_at(file, at, kMiB) == value);
  expect_peak_within(128 * kMiB);
}

TEST_F(StoreMemory, StaysBoundedUnderSymlinksWithLongTargets) {
  constexpr int kSymlinks = 40'000;
  cache.mount({"--max-size", "1M"});
  const std::string target(4000, 't');
  for (int i = 0; i < kSymlinks; ++i) {
    ASSERT_EQ(::symlink(target.c_str(), (cache / std::to_string(i)).c_str()), 0);
  }
  EXPECT_EQ(std::filesystem::read_symlink(cache / "0"), target);
  expect_peak_within((128 * kMiB) + (305ULL * kSymlinks));
}

TEST_F(StoreMemory, StaysBoundedUnderEvictionsDeepInATree) {
  cache.mount({"--max-entries", "10"});
  const std::string name(255, 'd');
  Descriptor folder = open_file(cache.root(), O_PATH);
  for (int level = 0; level < 100; ++level) {
    ASSERT_EQ(::mkdirat(folder.get(), name.c_str(), 0755), 0);
    folder = Descriptor(::openat(folder.get(), name.c_str(), O_PATH | O_CLOEXEC));
  }
  for (int i = 0; i < 8000; ++i) {
    ASSERT_EQ(::mknodat(folder.get(), std::to_string(i).c_str(), S_IFREG | 0644, 0), 0);
  }
  expect_peak_within(128 * kMiB);
}

TEST_F(StoreMemory, OfACacheInMemoryIsLittleMoreThanItsLimit) {
  constexpr std::uint64_t kLimit = 256 * kMiB;
  cache.mount({"--memory", "--max-size", std::to_string(kLimit)});
  for (int i = 0; i < 1000; ++i) {
    cache.put(std::to_string(i), value);
    // Uses leave survivors in old segments, which the cleaner has to copy.
    ::utimensat(AT_FDCWD, (cache / std::to_string(i * 7 % 700)).c_str(), nullptr, 0);
  }
  EXPECT_TRUE(cache.get("900") == value);
  expect_peak_within(kLimit + kLimit / 4 + 128 * kMiB);
}

}  // namespace
}  // namespace lrufs::test
