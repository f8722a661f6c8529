#include "fs/cache/remote/newest_files.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace lrufs::cache {
namespace {

TEST(NewestFilesTest, BatchesGiveEachFileOnceNewestFirstWithinTheirMemory) {
  constexpr std::size_t kMemory = 2000;
  constexpr int kFiles = 300;
  std::mt19937 random(1);
  std::vector<remote::ListedFile> listing;
  listing.reserve(kFiles);
  for (int i = 0; i < kFiles; ++i) {
    listing.push_back({std::to_string(i) + std::string(random() % 200, 'x'), 0,
                       remote::WallClock::time_point(std::chrono::seconds(random() % 20))});
  }

  NewestFiles newest(kMemory);
  std::vector<std::string> taken;
  for (bool has_more = true; has_more;) {
    std::ranges::shuffle(listing, random);
    for (const remote::ListedFile& file : listing) newest.offer(file);
    has_more = newest.has_overflowed();
    std::size_t memory = 0;
    for (auto batch = newest.take_batch(); !batch.empty(); batch.pop_back()) {
      memory += sizeof(remote::ListedFile) + batch.back().path.size();
      taken.push_back(batch.back().path);
    }
    EXPECT_LE(memory, kMemory);
  }

  std::ranges::sort(listing, {}, &remote::ListedFile::path);
  std::ranges::stable_sort(listing, std::greater(), &remote::ListedFile::uploaded);
  EXPECT_TRUE(std::ranges::equal(taken, listing, {}, {}, &remote::ListedFile::path));
}

}  // namespace
}  // namespace lrufs::cache
