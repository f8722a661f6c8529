#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <random>

#include "store/disk/space_budget.h"
#include "store/gc/cleaning_plan.h"
#include "store/rocks/compaction_filter.h"
#include "tests/unit/store/driver.h"
#include "tests/unit/store/hooked_files.h"

namespace lrufs::store {
namespace {

// Cleanable segments of 4 MiB, with this many MiB live.
std::vector<Segment> segments_with(std::initializer_list<double> live) {
  std::vector<Segment> segments;
  for (const double part : live) {
    const Sequence first = 64 * (segments.size() + 1);
    segments.push_back({"", {first, first + 63}, 4 * kMiB, true, std::uint64_t(part * kMiB)});
  }
  return segments;
}

TEST(CleaningPlan, DeadRangesStopAtSegmentsThatAreLiveOrNotCleanable) {
  auto segments = segments_with({0, 0, 1, 0, 0, 0});
  segments[4].cleanable = false;
  const auto ranges = dead_ranges(segments);
  ASSERT_EQ(ranges.size(), 3U);
  EXPECT_EQ(ranges[0].first, segments[0].range.first);
  EXPECT_EQ(ranges[0].last, segments[1].range.last);
  EXPECT_EQ(ranges[1].last, segments[3].range.last);
}

TEST(CleaningPlan, RewritesTheNeighboursThatFreeMostForLeast) {
  const auto segments = segments_with({4, 2, 4, 0.25, 0.25, 4});
  const Segments best = best_to_rewrite(segments, 4 * kMiB, 0.02);
  EXPECT_EQ(best.data(), &segments[3]);
  EXPECT_EQ(best.size(), 2U);
}

TEST(CleaningPlan, LeavesFullSegmentsAlone) {
  const auto segments = segments_with({4, 4, 3.99, 4, 4, 4, 4, 4, 4});
  EXPECT_TRUE(best_to_rewrite(segments, 4 * kMiB, 0.02).empty());
  EXPECT_TRUE(small_neighbours(segments, 4 * kMiB).empty());
}

TEST(CleaningPlan, JoinsAsManySmallSegmentsAsFit) {
  const auto segments = segments_with({4, 4, 4, 4, 4, 4, 4, 4, 4});
  EXPECT_EQ(small_neighbours(segments, 20 * kMiB).size(), 5U);
}

TEST(CleaningPlan, KeepsTheSegmentsOfATerabyteFew) {
  constexpr std::uint64_t kLimit = kMiB * kMiB;
  SpaceBudget budget(2 * kLimit);
  budget.set_limit(kLimit);
  std::vector<Segment> segments;
  std::size_t most = 0;
  for (std::uint64_t live = 0; live < kLimit;) {
    for (int flush = 0; flush < 2048; ++flush, live += budget.segment()) {
      segments.push_back({"", {}, budget.segment(), true, budget.segment()});
    }
    std::vector<Segment> joined;
    for (Segments rest = segments; !rest.empty();) {
      const Segments run = small_neighbours(rest, budget.joined_segment(live));
      const std::size_t passed = run.empty() ? rest.size() : run.data() - rest.data();
      joined.insert(joined.end(), rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(passed));
      if (!run.empty()) joined.push_back({"", {}, live_bytes(run), true, live_bytes(run)});
      rest = rest.subspan(passed + run.size());
    }
    segments = std::move(joined);
    most = std::max(most, segments.size());
  }
  // With some 20,000 the manifest would outgrow its limit, and be written anew at each flush.
  EXPECT_LT(most, 12'000U);
}

TEST(StoreBudget, LeavesRoomForGarbageUnderEveryLimit) {
  SpaceBudget budget(std::uint64_t{1} << 50);
  for (std::uint64_t limit = 1; limit < (std::uint64_t{1} << 44); limit += limit / 2 + 1) {
    budget.set_limit(limit);
    EXPECT_GE(budget.garbage(limit), std::max(limit / 12, 4 * kMiB)) << limit;
  }
}

TEST(StoreBudget, CopiesLessAtOnceOnADiskThatIsNearlyFull) {
  constexpr std::uint64_t kLive = std::uint64_t{1} << 40;
  SpaceBudget budget(2 * kLive);
  budget.set_limit(kLive);
  EXPECT_EQ(budget.copied_at_once(kLive, kLive), 256 * kMiB);
  EXPECT_EQ(budget.copied_at_once(kLive, budget.in_flight() + 100 * kMiB), 100 * kMiB);
  EXPECT_EQ(budget.copied_at_once(kLive, 0), budget.segment());
}

class StoreCleaner : public testing::Test {
 protected:
  static constexpr std::uint64_t kLimit = 32 * kMiB;
  static constexpr std::uint64_t kBound = kLimit + kLimit / 4 + 32 * kMiB;

  StoreCleaner() { store->set_size_limit(kLimit); }

  std::uint64_t on_disk() { return test::disk_use(scratch.path()); }

  std::size_t table_count() {
    return std::ranges::count_if(test::files(scratch.path()),
                                 [](const std::string& name) { return name.ends_with(".sst"); });
  }

  test::Scratch scratch;
  Driver store{scratch.path()};
};

TEST_F(StoreCleaner, KeepsTheBoundAndTheSurvivorsUnderChurn) {
  constexpr std::size_t kSize = 100'000;
  std::vector<InodeNumber> survivors;
  std::deque<InodeNumber> others;
  std::uint64_t peak = 0;
  for (int i = 0; i < 2000; ++i) {
    const InodeNumber inode = store.add(kSize);
    i % 10 == 0 ? survivors.push_back(inode) : others.push_back(inode);
    for (; (survivors.size() + others.size()) * kSize > kLimit; others.pop_front()) {
      store.remove(others.front());
    }
    if (i % 8 == 0) peak = std::max(peak, on_disk());
  }
  EXPECT_LE(peak, kBound);
  for (const InodeNumber inode : survivors) EXPECT_TRUE(store.holds(inode, kSize));
}

TEST_F(StoreCleaner, KeepsTheBoundUnderOverwritesInPlace) {
  const InodeNumber inode = store.add(kLimit);
  std::string expected = contents_of(inode, kLimit);
  std::mt19937 random(1);
  std::uint64_t peak = 0;
  for (int i = 0; i < 1500; ++i) {
    const std::uint64_t offset = random() % (kLimit - 4096);
    const std::string page(4096, static_cast<char>(i));
    store.write(inode, offset, page);
    expected.replace(offset, page.size(), page);
    if (i % 8 == 0) peak = std::max(peak, on_disk());
  }
  EXPECT_LE(peak, kBound);
  EXPECT_TRUE(store.read(inode, 0, kLimit) == expected);
}

TEST_F(StoreCleaner, GivesBackTheSpaceOfContentsAndRecords) {
  const InodeNumber large = store.add(20 * kMiB);
  std::vector<InodeNumber> links;
  for (int i = 0; i < 40'000; ++i) {
    InodeRecord link = file_record(store->new_inode(), 0);
    link.target = contents_of(link.number, 400);
    store->put(link);
    links.push_back(link.number);
    if (store->wants_commit()) store->commit();
  }
  ASSERT_TRUE(store.sync());
  ASSERT_GT(on_disk(), 32 * kMiB);

  store.remove(large);
  for (const InodeNumber link : links) store.remove(link);
  store->commit();
  EXPECT_TRUE(test::eventually([&] { return on_disk() < 8 * kMiB; })) << on_disk();
  EXPECT_TRUE(test::eventually([&] { return store->disk_use().store == on_disk(); }));
}

TEST_F(StoreCleaner, FreesOnlyTheBlocksOfOverlappingHoles) {
  const InodeNumber inode = store.add(20 * kMiB);
  const InodeNumber neighbour = store.add(kMiB);
  ASSERT_TRUE(store.sync());
  std::string expected = contents_of(inode, 20 * kMiB);
  for (const auto& [from, to] : {std::pair{3, 5}, {1, 13}, {6, 19}, {9, 10}}) {
    store->punch(inode, from * kMiB, (to - from) * kMiB);
    expected.replace(from * kMiB, (to - from) * kMiB, (to - from) * kMiB, '\0');
  }
  store.write(inode, 14 * kMiB, "new");
  expected.replace(14 * kMiB, 3, "new");
  store->commit();
  EXPECT_TRUE(test::eventually([&] { return test::disk_use(scratch / "db") < 8 * kMiB; }));
  ASSERT_TRUE(store->close());
  Driver again(scratch.path());
  EXPECT_TRUE(again.read(inode, 0, 20 * kMiB) == expected);
  EXPECT_TRUE(again.holds(neighbour, kMiB));
}

TEST_F(StoreCleaner, FreesContentsThatHaveNoRecordAtTheNextLoad) {
  store->erase(store.add(20 * kMiB));
  ASSERT_TRUE(store->close());
  ASSERT_GT(on_disk(), 20 * kMiB);
  const Driver again(scratch.path());
  EXPECT_TRUE(test::eventually([&] { return on_disk() < 8 * kMiB; })) << on_disk();
}

TEST_F(StoreCleaner, JoinsTheSegmentsOfManyShortMounts) {
  ASSERT_TRUE(store->close());
  std::vector<InodeNumber> files;
  files.reserve(24);
  for (int i = 0; i < 24; ++i) files.push_back(Driver(scratch.path()).add(1000));
  Driver again(scratch.path());
  EXPECT_TRUE(test::eventually([&] { return table_count() <= 12; })) << table_count();
  for (const InodeNumber inode : files) EXPECT_TRUE(again.holds(inode, 1000));
}

TEST_F(StoreCleaner, HoldsUpNoReadWhileDescriptorsAreLacking) {
#if defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "UBSan needs a pipe to check an object's type, and blames the object without one";
#endif
  const auto cleaner_opens = [](Access access) {
    return access == Access::kOpen && FilterScope::is_active();
  };
  // Many small segments stay unjoined, more than a mount opens at its start.
  ASSERT_TRUE(store->close());
  const Options unjoined = hooked(scratch.path(), [&](Access access, const std::string& /*path*/) {
    return cleaner_opens(access) ? EMFILE : 0;
  });
  std::vector<InodeNumber> files(24);
  for (InodeNumber& inode : files) inode = Driver(unjoined).add(1000);

  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{0, usual.rlim_max};
  std::atomic<bool> lacking = false;
  Driver again(hooked(scratch.path(), [&](Access access, const std::string& /*path*/) {
    if (cleaner_opens(access) && !lacking) lacking = ::setrlimit(RLIMIT_NOFILE, &none) == 0;
    return 0;
  }));
  ASSERT_TRUE(test::eventually([&] { return lacking.load(); }));
  const auto reads = std::async(std::launch::async, [&] {
    for (const InodeNumber inode : files) (void)again.read(inode, 0, 1000);
  });
  const bool ended = test::eventually(
      [&] { return reads.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
  reads.wait();

  EXPECT_TRUE(ended);
  EXPECT_TRUE(test::eventually([&] { return table_count() <= 12; })) << table_count();
  for (const InodeNumber inode : files) EXPECT_TRUE(again.holds(inode, 1000));
}

TEST_F(StoreCleaner, IsInterruptedInARewriteWhenTheStoreCloses) {
  ASSERT_TRUE(store->close());
  std::atomic<int> writes = 0;
  Driver slow(hooked(scratch.path(), [&](Access access, const std::string& /*path*/) {
    if (!FilterScope::is_active()) return 0;
    if (access == Access::kWrite && ++writes == 1) {
      EXPECT_TRUE(test::eventually(FilterScope::is_cancelled));
    }
    return 0;
  }));
  std::vector<InodeNumber> files(360);
  for (InodeNumber& inode : files) inode = slow.add(100'000);
  ASSERT_TRUE(slow.sync());
  std::erase_if(files, [&](InodeNumber inode) {
    const bool leaves = static_cast<std::uint64_t>(inode) % 3 != 0;
    if (leaves) slow.remove(inode);
    return leaves;
  });
  slow->commit();
  ASSERT_TRUE(test::eventually([&] { return writes > 0; }));
  ASSERT_TRUE(slow->close());
  EXPECT_EQ(writes, 1);
  Driver again(scratch.path());
  for (const InodeNumber inode : files) EXPECT_TRUE(again.holds(inode, 100'000));
}

TEST(StoreSize, WritingAHundredBytesAtATimeCostsNoMore) {
  constexpr std::size_t kSize = 4 * kMiB;
  const test::Scratch scratch;
  Driver(scratch / "at once").add(kSize);
  {
    Driver store(scratch / "in pieces");
    const InodeNumber inode = store->new_inode();
    const std::string bytes = contents_of(inode, kSize);
    store->begin(inode);
    for (std::size_t offset = 0; offset < kSize; offset += 100) {
      store.write(inode, offset, std::string_view(bytes).substr(offset, 100));
      if (offset % 1'000'000 == 0) store->commit();
    }
    EXPECT_TRUE(store.holds(inode, kSize));
  }
  const auto tables = [&](const char* name) { return test::disk_use(scratch / name / "db"); };
  EXPECT_LT(tables("in pieces"), tables("at once") * 11 / 10);
}

TEST(StoreSize, CompressionShrinksTheStoreAndMayBeSwitchedOff) {
  const test::Scratch scratch;
  std::string text;
  while (text.size() < 8 * kMiB) text += "the same line, again and again\n";
  InodeNumber inode{};
  {
    Driver store({.folder = scratch.path(), .compress = true});
    inode = store.add(0);
    store.write(inode, 0, text);
  }
  EXPECT_LT(test::disk_use(scratch / "db"), kMiB);
  EXPECT_TRUE(Driver(scratch.path()).read(inode, 0, text.size()) == text);
}

TEST(StoreSize, HolesTakeNoSpaceHoweverFarTheyReach) {
  constexpr std::uint64_t kFar = (std::uint64_t{1} << 63) - 10;
  const test::Scratch scratch;
  const InodeNumber inode = Driver(scratch.path()).add(0);
  Driver(scratch.path()).write(inode, kFar, "end");
  EXPECT_LT(test::disk_use(scratch / "db"), kMiB);
  EXPECT_EQ(Driver(scratch.path()).read(inode, kFar - 1, 5), std::string("\0end\0", 5));
  Driver(scratch.path())->punch(inode, 1, ~std::uint64_t{0});
  EXPECT_EQ(Driver(scratch.path()).read(inode, kFar, 3), std::string(3, '\0'));
}

}  // namespace
}  // namespace lrufs::store
