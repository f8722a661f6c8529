// The store stays near the size limit on the real disk, at every moment.

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <functional>
#include <iomanip>
#include <iostream>
#include <thread>
#include <vector>

#include "tests/faults/workload.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

class DiskBound : public testing::Test {
 protected:
  static constexpr int kWriters = 4;
  using Step = std::function<std::size_t(int writer, std::mt19937& random)>;

  explicit DiskBound(std::uint64_t limit_mib = setting("LRUFS_DISK_LIMIT_MIB", 16))
      : limit(limit_mib * kMiB) {
    cache.mount({"--max-size", std::to_string(limit)});
    const rlimit descriptors{1024, 1024};
    EXPECT_EQ(::prlimit(cache.pid(), RLIMIT_NOFILE, &descriptors, nullptr), 0);
  }

  // Each writer repeats `step`, which gives the bytes it wrote, until together they have `total`.
  void run_writers(std::uint64_t total, const Step& step) {
    std::atomic<std::uint64_t> written = 0;
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (int writer = 0; writer < kWriters; ++writer) {
      writers.emplace_back([&, writer] {
        std::mt19937 random(writer);
        while (written < total && !HasFailure()) written += step(writer, random);
      });
    }
    while (written < total && !HasFailure()) {
      peak = std::max(peak, disk_use(cache.store()));
      std::this_thread::sleep_for(Duration(10));
    }
  }

  // Every seventh file joins a hot set of up to half the limit, which is used often and survives.
  void churn(std::size_t smallest, std::size_t largest) {
    struct Writer {
      std::vector<std::pair<std::string, std::string_view>> hot;
      std::uint64_t hot_size = 0;
      std::uint64_t count = 0;
    };
    std::vector<Writer> writers(kWriters);
    run_writers(2 * limit + 64 * kMiB, [&](int number, std::mt19937& random) {
      Writer& writer = writers[number];
      const std::string name = std::to_string(number) + "-" + std::to_string(writer.count++);
      const std::string_view value = some_bytes(size_between(smallest, largest, random), random);
      cache.put(name, value);
      if (writer.count % 7 == 0 && writer.hot_size + value.size() < limit / 2 / kWriters) {
        writer.hot.emplace_back(name, value);
        writer.hot_size += value.size();
      }
      if (!writer.hot.empty()) {
        const Path next = cache / writer.hot[writer.count % writer.hot.size()].first;
        ::utimensat(AT_FDCWD, next.c_str(), nullptr, 0);
      }
      return value.size();
    });
    expect_within(disk_bound(limit, cache.stat("entries")) + kWriters * largest);

    cache.remount();
    std::size_t survivors = 0;
    for (const Writer& writer : writers) {
      for (const auto& [name, value] : writer.hot) {
        const auto found = cache.get(name);
        EXPECT_TRUE(!found || found == value) << name;
        survivors += found ? 1 : 0;
      }
    }
    std::cout << survivors << " hot files survived\n";
    EXPECT_GT(survivors, 0U) << "the cleaner had nothing to copy";
  }

  std::string_view some_bytes(std::size_t size, std::mt19937& random) const {
    return std::string_view(noise).substr(random() % (noise.size() - size), size);
  }

  void expect_within(std::uint64_t bound) const {
    std::cout << "peak: " << peak / kMiB << " MiB, " << std::setprecision(3)
              << static_cast<double>(peak) / static_cast<double>(limit)
              << " of the limit; the bound is " << bound / kMiB << " MiB\n";
    EXPECT_LE(peak, bound);
  }

  const std::uint64_t limit;
  const std::string noise = value_of("noise", 17 * kMiB);
  Mount cache = Mount::prepare({.time_limit = kPatience * (3 + limit / (256 * kMiB))});
  std::uint64_t peak = 0;
};

TEST_F(DiskBound, HoldsForSmallValues) {
  churn(kKiB, 64 * kKiB);
}

TEST_F(DiskBound, HoldsForMixedValues) {
  churn(kKiB, std::min(4 * kMiB, limit / 16));
}

TEST_F(DiskBound, HoldsForLargeValues) {
  const std::size_t largest = std::min(16 * kMiB, limit / 16);
  churn(largest / 4, largest);
}

// Under a small limit the fixed 32 MiB would hide a wrong factor.
class LargerDiskBound : public DiskBound {
 protected:
  LargerDiskBound() : DiskBound(512) {}
};

TEST_F(LargerDiskBound, HoldsForMixedValues) {
  churn(64 * kKiB, 4 * kMiB);
}

TEST_F(DiskBound, HoldsForOverwritesInPlace) {
  const std::uint64_t size = limit / kWriters;
  std::mt19937 filler(1);
  std::vector<Descriptor> files;
  for (int writer = 0; writer < kWriters; ++writer) {
    const Path path = cache / std::to_string(writer);
    {
      const Descriptor file = open_file(path, O_WRONLY | O_CREAT);
      for (std::uint64_t done = 0; done < size; done += kMiB / 4) {
        ASSERT_EQ(write_all(file, some_bytes(kMiB / 4, filler)), 0);
      }
    }
    files.push_back(open_file(path, O_RDWR));
  }
  // Each write stores two blocks anew, at an even chance anywhere: the worst case for the cleaner.
  run_writers(limit / 4 + 48 * kMiB, [&](int writer, std::mt19937& random) {
    const std::string_view bytes = some_bytes(64 * kKiB, random);
    const auto offset =
        std::uniform_int_distribution<std::uint64_t>(0, size - bytes.size())(random);
    EXPECT_EQ(write_at(files[writer], offset, bytes), 0);
    return bytes.size();
  });
  expect_within(disk_bound(limit, kWriters));
}

TEST(DiskSpace, ComesBackAfterASmallerLimitAndAfterClear) {
  Mount cache({"--max-size", "128M"});
  const std::string value = value_of("value", kMiB);
  for (int i = 0; i < 120; ++i) cache.put(std::to_string(i), value);
  for (int i = 0; i < 120; i += 8) cache.get(std::to_string(i));
  ASSERT_GT(disk_use(cache.store()), 100 * kMiB);

  ASSERT_TRUE(cache.command("resize", {"--max-size", "16M"}).ok());
  EXPECT_TRUE(eventually([&] { return disk_use(cache.store()) <= disk_bound(16 * kMiB, 16); }));
  ASSERT_TRUE(cache.command("clear").ok());
  EXPECT_TRUE(eventually([&] { return disk_use(cache.store()) <= 8 * kMiB; }));
}

TEST(DiskSpace, CompressionSavesItButLimitsCountTheFilesOwnSizes) {
  Mount cache({"--compress", "--max-size", "16M"});
  std::string text;
  while (text.size() < 6 * kMiB) text += "line " + std::to_string(text.size() % 1000) + "\n";
  for (const char* name : {"a", "b", "c"}) cache.put(name, text);
  EXPECT_EQ(cache.files(), (Names{"b", "c"}));
  cache.remount();
  EXPECT_LT(disk_use(cache.store()), 4 * kMiB);
  EXPECT_TRUE(cache.get("c") == text);
}

}  // namespace
}  // namespace lrufs::test
