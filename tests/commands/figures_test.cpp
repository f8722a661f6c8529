// What `stats` counts.

#include <nlohmann/json.hpp>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

std::vector<int> counts_in(const nlohmann::json& object) {
  return {object.at("evictions"), object.at("hit_bytes"), object.at("put_bytes"),
          object.at("evicted_bytes")};
}

std::vector<int> counts_of_folder(const Mount& cache, const std::string& name) {
  const nlohmann::json stats = cache.stats();
  for (const nlohmann::json& folder : stats.at("folders")) {
    if (folder.at("name") == name) return counts_in(folder);
  }
  return {};
}

TEST(Figures, BytesAreCountedAndAFoldersCountsOutlastItsEvictionAndAReload) {
  Mount cache({"--max-size", "10B", "--group", "/tool"});
  ASSERT_TRUE(cache.shell("mkdir tool; printf 123 >tool/a; printf 1234 >tool/b; cat tool/a").ok());
  cache.put("other", "12345");
  EXPECT_EQ(counts_of_folder(cache, "tool"), (std::vector{1, 3, 7, 7}));
  ASSERT_TRUE(cache.command("reload").ok());
  cache.adopt();
  cache.put("tool/a", "1");
  EXPECT_EQ(counts_of_folder(cache, "tool"), (std::vector{1, 3, 8, 7}));
  EXPECT_EQ(counts_in(cache.stats()), (std::vector{1, 3, 13, 7}));
  EXPECT_THAT(*cache.get(".lrufs/metrics"), testing::HasSubstr("\nlrufs_put_bytes_total 13\n"));
  EXPECT_THAT(cache.command("stats"), Prints("3 B hit, 13 B put"));
}

TEST(Figures, TheEstimateForThePresentSizeIsTheHitRateOrSaysWhatItCounts) {
  const Mount cache({"--max-size", "1M"});
  const auto work = [&] {
    for (int count = 0; count < 120; ++count) cache.put(std::to_string(count), "1");
    for (int count = 0; count < 30; ++count) cache.get(std::to_string(count));
  };
  work();
  const Descriptor unlinked = open_file(cache / "0", O_RDONLY);
  std::filesystem::remove(cache / "0");
  get("/proc/self/fd/" + std::to_string(unlinked.get()));
  const nlohmann::json stats = cache.stats();
  EXPECT_EQ(stats.at("size_curve").at(2).at("hit_rate"), stats.at("hit_rate"));
  EXPECT_THAT(cache.command("stats"), testing::Not(Prints("since the last")));
  ASSERT_TRUE(cache.command("resize", {"--max-size", "2M"}).ok());
  work();
  EXPECT_THAT(cache.command("stats"), Prints("only the 150 hits and puts since the last resize"));
}

}  // namespace
}  // namespace lrufs::test
