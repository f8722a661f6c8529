// lrufs as a dataset cache: a lock file, shards that are renamed when whole, then an index.

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

constexpr int kShards = 4;
constexpr std::size_t kShardSize = 300'000;

std::string shard_name(int shard) {
  return "set/shard" + std::to_string(shard);
}

int lock_dataset(const Mount& cache) {
  make_folder(cache / "set");
  return try_open(cache / "set/lock", O_WRONLY | O_CREAT | O_EXCL);
}

// Carries a shard on from wherever it was left, up to `size` bytes.
void write_shard(const Mount& cache, int shard, std::size_t size = kShardSize) {
  const std::string name = shard_name(shard);
  const Path part = cache / (name + ".part");
  Descriptor file = open_file(part, O_WRONLY | O_CREAT | O_APPEND);
  const std::string value = value_of(name, size);
  for (std::size_t at = status_of(part).st_size; at < size; at += 7000) {
    ASSERT_EQ(write_all(file, value.substr(at, 7000)), 0);
  }
  ASSERT_EQ(close_file(file), 0);
  if (size == kShardSize) {
    ASSERT_EQ(move(part, cache / name), 0);
  }
}

void finish_dataset(const Mount& cache) {
  for (int shard = 0; shard < kShards; ++shard) {
    if (!cache.has(shard_name(shard))) write_shard(cache, shard);
  }
  cache.put("set/index", std::to_string(kShards));
  ASSERT_EQ(erase(cache / "set/lock"), 0);
}

void expect_whole_dataset(const Mount& cache) {
  EXPECT_EQ(list(cache / "set"), (Names{"index", "shard0", "shard1", "shard2", "shard3"}));
  for (int shard = 0; shard < kShards; ++shard) {
    EXPECT_TRUE(holds(cache, shard_name(shard), value_of(shard_name(shard), kShardSize)));
  }
}

// The parameter is a flag that chooses the store.
class DatasetCache : public testing::TestWithParam<std::string> {
 protected:
  Mount cache_{Args{GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(Stores, DatasetCache,
                         testing::Values("--max-size=1G", "--compress", "--memory"));

TEST_P(DatasetCache, OneOfManyProcessesGetsTheLock) {
  Gate start;
  std::vector<Process> rivals;
  rivals.reserve(8);
  for (int i = 0; i < 8; ++i) {
    rivals.push_back(Process::fork([&] { return start.wait() ? lock_dataset(cache_) : 1; }));
  }
  for (int i = 0; i < 8; ++i) start.open();
  std::multiset<int> results;
  for (Process& rival : rivals) results.insert(rival.wait().status);
  EXPECT_EQ(results.count(0), 1U);
  EXPECT_EQ(results.count(EEXIST), 7U);
}

TEST_P(DatasetCache, ShardHasItsNameOnlyOnceItIsWhole) {
  ASSERT_EQ(lock_dataset(cache_), 0);
  write_shard(cache_, 0, kShardSize / 2);
  EXPECT_FALSE(cache_.has(shard_name(0)));
  finish_dataset(cache_);
  expect_whole_dataset(cache_);
}

TEST_P(DatasetCache, NewProcessReusesAFinishedCache) {
  const Outcome writer = Process::fork([&] {
                           EXPECT_EQ(lock_dataset(cache_), 0);
                           finish_dataset(cache_);
                           return 0;
                         }).wait();
  ASSERT_TRUE(writer.ok()) << writer;
  expect_whole_dataset(cache_);
  EXPECT_EQ(lock_dataset(cache_), 0);
}

TEST_P(DatasetCache, NewDatasetPushesOldValuesOut) {
  ASSERT_TRUE(cache_.command("resize", {"--max-size", "1200001"}).ok());
  put_fillers(cache_, 3, kShardSize);
  ASSERT_EQ(lock_dataset(cache_), 0);
  finish_dataset(cache_);
  EXPECT_EQ(list(cache_.root()), Names{"set"});
  expect_whole_dataset(cache_);
}

TEST(DatasetOnDisk, WorkResumesAfterARemount) {
  Mount cache;
  ASSERT_EQ(lock_dataset(cache), 0);
  write_shard(cache, 0);
  write_shard(cache, 1, 100'001);
  cache.remount();
  EXPECT_EQ(lock_dataset(cache), EEXIST);
  EXPECT_EQ(status_of(cache / "set/shard1.part").st_size, 100'001);
  finish_dataset(cache);
  cache.remount();
  expect_whole_dataset(cache);
}

TEST(DatasetInMemory, IsForgottenAtUnmount) {
  Mount cache({"--memory"});
  ASSERT_EQ(lock_dataset(cache), 0);
  write_shard(cache, 0);
  cache.remount({"--memory"});
  EXPECT_EQ(list(cache.root()), Names{});
}

}  // namespace
}  // namespace lrufs::test
