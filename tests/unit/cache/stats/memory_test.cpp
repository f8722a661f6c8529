#include <malloc.h>

#include "policy/size_curve.h"
#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {
namespace {

constexpr int kFiles = 20'000;

// What outlives its file must not lie among the files' memory, or no page could be given back.
class Remembering : public CacheTest {
 protected:
  Remembering() { open({}); }

  // Gives how many more pieces the heap's free space has once the files have gone.
  static std::ptrdiff_t gaps_left_by(const std::function<void(int)>& remember) {
    const auto gaps = [] {
      ::malloc_trim(0);
      return static_cast<std::ptrdiff_t>(::mallinfo2().ordblks);
    };
    const std::ptrdiff_t before = gaps();
    std::vector<std::string> files;
    for (int file = 0; file < kFiles; ++file) {
      files.emplace_back(300, 'x');
      remember(file);
    }
    files.clear();
    return gaps() - before;
  }

  static std::string path_of(int file) { return fmt::format("a folder of some length/{}", file); }
};

TEST_F(Remembering, PathsForTheEstimateLeavesFewGaps) {
  policy::SizeCurve curve;
  curve.set_limits(kFiles, kFiles);
  EXPECT_LT(gaps_left_by([&](int file) { curve.put(policy::PathHash(file), 1); }), kFiles / 100);
}

TEST_F(Remembering, RemovalsLeavesFewGaps) {
  EXPECT_LT(gaps_left_by([&](int file) { parts().history.record({path_of(file)}); }), kFiles / 100);
}

TEST_F(Remembering, RemovalsKeepsTheLatestInOrder) {
  constexpr int kMany = 5 * kFiles;
  for (int file = 0; file < kMany; ++file) {
    parts().history.record({.path = path_of(file), .when = file, .by = std::to_string(file)});
  }
  std::vector<Removal> kept;
  parts().history.each_oldest_first([&](const Removal& removal) { kept.push_back(removal); });
  EXPECT_GT(kept.size(), kFiles);
  ASSERT_LT(kept.size(), kMany);
  int file = kMany - static_cast<int>(kept.size());
  for (const Removal& removal : kept) {
    ASSERT_EQ(std::tie(removal.path, removal.when, removal.by),
              std::tuple(path_of(file), file, std::to_string(file)));
    ++file;
  }
}

}  // namespace
}  // namespace lrufs::cache
