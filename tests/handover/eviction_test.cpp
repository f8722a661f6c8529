// Quotas and the policy go on as they were under another daemon.

#include "tests/handover/daemons.h"

namespace lrufs::test {
namespace {

int hits_in_epoch(const Mount& cache) {
  int hits = 0;
  for (int shard = 0; shard < 100; ++shard) {
    const std::string name = "shard" + std::to_string(shard);
    if (cache.get(name)) {
      ++hits;
    } else {
      cache.put(name, "1");
    }
  }
  return hits;
}

TEST(Reload, LirsGoesOnHittingInALoopOverTwiceTheCache) {
  Mount cache({"--max-size", "50B", "--policy", "lirs"});
  hits_in_epoch(cache);
  reload(cache);
  EXPECT_GE(hits_in_epoch(cache), 45);
  EXPECT_GE(hits_in_epoch(cache), 45);
}

TEST(Reload, AnUnlinkedFileStillCountsTowardItsQuota) {
  Mount cache({"--quota", "/q/=4B"});
  put_each(cache, {"q/open"}, 3);
  const Descriptor open = open_file(cache / "q/open", O_RDONLY);
  ASSERT_EQ(erase(cache / "q/open"), 0);
  reload(cache);
  EXPECT_EQ(cache.try_put("q/new", "12"), ENOSPC);
}

}  // namespace
}  // namespace lrufs::test
