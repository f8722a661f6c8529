// When written bytes count, what leaves then, and what is never evicted.

#include <sys/statvfs.h>
#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

TEST(Eviction, TakesNoMoreThanItMust) {
  const Mount cache({"--max-size", "10"});
  put_each(cache, {"a", "b", "c", "d", "e"}, 2);
  put_each(cache, {"new"}, 3);
  EXPECT_EQ(cache.files(), (Names{"c", "d", "e", "new"}));
  put_each(cache, {"fits"}, 1);
  EXPECT_EQ(cache.files(), (Names{"c", "d", "e", "new", "fits"}));
}

TEST(Eviction, VictimIsGoneWhenCloseReturns) {
  const Mount cache({"--max-size", "1"});
  for (int turn = 1; turn < 1000; ++turn) {
    const std::string name = "d" + std::to_string(turn % 3) + "/" + std::to_string(turn);
    const std::string victim =
        "d" + std::to_string((turn - 1) % 3) + "/" + std::to_string(turn - 1);
    cache.put(name, "x");
    ASSERT_FALSE(cache.has(victim)) << victim;
    ASSERT_EQ(cache.get(victim), std::nullopt);
    ASSERT_TRUE(cache.has(name));  // which leaves the name in the kernel's cache
  }
}

TEST(Eviction, VictimIsGoneForOtherProcessesToo) {
  const Mount cache({"--max-size", "1"});
  Gate closed;
  Gate looked;
  Process observer = Process::fork([&] {
    for (int turn = 1; turn < 200 && closed.wait(); ++turn) {
      EXPECT_FALSE(cache.has(std::to_string(turn - 1)));
      EXPECT_EQ(cache.files(), Names{std::to_string(turn)});
      EXPECT_TRUE(cache.has(std::to_string(turn)));
      looked.open();
    }
    return 0;
  });
  for (int turn = 1; turn < 200; ++turn) {
    cache.put(std::to_string(turn), "x");
    closed.open();
    ASSERT_TRUE(looked.wait());
  }
  const Outcome outcome = observer.wait();
  EXPECT_TRUE(outcome.ok()) << outcome;
}

TEST(Eviction, EvictedNameCanBeMadeAgain) {
  const Mount cache({"--max-size", "1"});
  put_each(cache, {"a", "b"});
  EXPECT_EQ(try_open(cache / "a", O_WRONLY | O_CREAT | O_EXCL), 0);
  EXPECT_EQ(cache.get("a"), "");
}

// A cache of four bytes that holds a, b, c and d.
class FullCache : public testing::Test {
 protected:
  FullCache() { put_each(cache_, {"a", "b", "c", "d"}); }

  Mount cache_{{"--max-size", "4"}};
};

TEST_F(FullCache, BytesCountAtCloseAndNotAtWrite) {
  Descriptor file = create(cache_ / "new");
  ASSERT_EQ(write_all(file, "12"), 0);
  EXPECT_EQ(cache_.files(), (Names{"a", "b", "c", "d", "new"}));
  ASSERT_EQ(close_file(file), 0);
  EXPECT_EQ(cache_.files(), (Names{"c", "d", "new"}));
}

TEST_F(FullCache, BytesCountAtFsync) {
  const Descriptor file = create(cache_ / "new");
  ASSERT_EQ(write_all(file, "12"), 0);
  ASSERT_EQ(error_of(::fsync(file.get())), 0);
  EXPECT_TRUE(eventually([&] { return !cache_.has("a") && !cache_.has("b"); }));
  EXPECT_EQ(cache_.files(), (Names{"c", "d", "new"}));
}

TEST_F(FullCache, TruncateByPathCountsAtOnce) {
  ASSERT_EQ(truncate_to(cache_ / "d", 3), 0);
  EXPECT_EQ(cache_.files(), (Names{"c", "d"}));
  ASSERT_EQ(truncate_to(cache_ / "d", 0), 0);
  EXPECT_EQ(cache_.stat("size"), 1U);
}

TEST_F(FullCache, BytesDoNotCountWhenAChildClosesTheDescriptor) {
  Descriptor file = create(cache_ / "new");
  ASSERT_TRUE(
      Process::fork([&] { return write_all(file, "12"); }, Inherit::kDescriptors).wait().ok());
  EXPECT_EQ(cache_.files(), (Names{"a", "b", "c", "d", "new"}));
  ASSERT_EQ(close_file(file), 0);
  EXPECT_EQ(cache_.files(), (Names{"c", "d", "new"}));
}

TEST_F(FullCache, BytesCountAtTheLastCloseIfAChildOutlivesTheOpener) {
  Descriptor file = create(cache_ / "new");
  Gate opener_closed;
  Process child = Process::fork([&] { return opener_closed.wait() ? write_all(file, "12") : 1; },
                                Inherit::kDescriptors);
  ASSERT_EQ(close_file(file), 0);
  opener_closed.open();
  ASSERT_TRUE(child.wait().ok());
  EXPECT_EQ(cache_.files(), (Names{"c", "d", "new"}));
}

TEST_F(FullCache, BytesCountWhenAnotherThreadOfTheOpenerCloses) {
  Descriptor file = create(cache_ / "new");
  ASSERT_EQ(write_all(file, "12"), 0);
  const Descriptor still_open(::dup(file.get()));
  std::thread([&] { EXPECT_EQ(close_file(file), 0); }).join();
  EXPECT_FALSE(cache_.has("a"));
  EXPECT_EQ(cache_.files(), (Names{"c", "d", "new"}));
}

TEST_F(FullCache, OpenEntryIsPassedOverAndCountsAsJustUsed) {
  Descriptor file = open_file(cache_ / "a", O_RDONLY);
  for (const char* name : {"b", "c", "d"}) cache_.get(name);
  put_each(cache_, {"new"});
  file.reset();
  EXPECT_EQ(cache_.order(), (Order{"c", "d", "new", "a"}));
}

TEST_F(FullCache, MappedEntryStaysThoughItsDescriptorIsClosed) {
  {
    const Mapping mapping(cache_ / "a", 1);
    put_fillers(cache_, 8);
    EXPECT_TRUE(cache_.has("a"));
    EXPECT_EQ(*mapping.data(), value_of("a", 1)[0]);
  }
  put_fillers(cache_, 8);
  EXPECT_FALSE(cache_.has("a"));
}

TEST_F(FullCache, NoRoomBesideOpenEntriesIsEnospcAndEvictsNothing) {
  Descriptor a = open_file(cache_ / "a", O_RDONLY);
  const Descriptor b = open_file(cache_ / "b", O_RDONLY);
  EXPECT_EQ(cache_.try_put("new", "123"), ENOSPC);
  EXPECT_EQ(truncate_to(cache_ / "c", 3), ENOSPC);
  EXPECT_EQ(cache_.files(), (Names{"a", "b", "c", "d"}));
  a.reset();
  EXPECT_EQ(cache_.try_put("new", "123"), 0);
  EXPECT_EQ(cache_.files(), (Names{"b", "new"}));
}

TEST_F(FullCache, UnlinkedFileStaysReadableAndCountedUntilItsLastClose) {
  Descriptor file = open_file(cache_ / "d", O_RDONLY);
  ASSERT_EQ(erase(cache_ / "d"), 0);
  EXPECT_EQ(cache_.stat("size"), 4U);
  put_each(cache_, {"new"});
  EXPECT_EQ(cache_.files(), (Names{"b", "c", "new"}));
  drop_cached_pages(file);
  EXPECT_EQ(read_all(file), value_of("d", 1));
  file.reset();
  EXPECT_EQ(cache_.stat("size"), 3U);
}

TEST_F(FullCache, UncountedBytesOfAllFilesEvictEarlyPastTheEntryLimit) {
  const Descriptor first = create(cache_ / "first");
  const Descriptor second = create(cache_ / "second");
  ASSERT_EQ(write_all(first, "123"), 0);
  ASSERT_EQ(write_all(second, "1"), 0);
  EXPECT_EQ(cache_.files(), (Names{"a", "b", "c", "d", "first", "second"}));
  ASSERT_EQ(write_all(second, "23"), 0);
  EXPECT_EQ(cache_.files(), (Names{"c", "d", "first", "second"}));
}

TEST(Eviction, NoPlaceBesideOpenEntriesIsEnospc) {
  const Mount cache({"--max-entries", "1"});
  put_each(cache, {"a"});
  const Descriptor file = open_file(cache / "a", O_RDONLY);
  EXPECT_EQ(cache.try_put("b", "x"), ENOSPC);
  EXPECT_EQ(soft_link("a", cache / "b"), ENOSPC);
  EXPECT_EQ(cache.files(), Names{"a"});
}

TEST(Eviction, ManyOpenWritersEvictEarlyAndThenGetEnospc) {
  const Mount cache({"--max-size", "8", "--max-entry-size", "2"});
  put_fillers(cache, 4, 2);
  std::vector<Descriptor> writers;
  const auto add_writer = [&] {
    writers.push_back(create(cache / ("new" + std::to_string(writers.size()))));
    return write_all(writers.back(), "12");
  };
  ASSERT_EQ(add_writer(), 0);
  EXPECT_EQ(cache.stat("evictions"), 0U);
  ASSERT_EQ(add_writer(), 0);
  EXPECT_TRUE(eventually([&] { return !cache.has("filler0"); }));
  EXPECT_TRUE(cache.has("filler3"));

  int error = 0;
  while (error == 0 && writers.size() < 6) error = add_writer();
  EXPECT_EQ(error, ENOSPC);
  EXPECT_GE(writers.size(), 5U);
  writers.clear();
  EXPECT_LE(cache.stat("size"), 8U);
}

TEST(EmptiedDirectories, StayForToolsToFillAgain) {
  Mount cache({"--max-size", "1"});
  put_each(cache, {"a/b/file", "other"});
  cache.remount();
  EXPECT_EQ(cache.files(), Names{"other"});
  EXPECT_EQ(try_open(cache / "a/b/file", O_WRONLY | O_CREAT), 0);
}

struct Space {
  std::uint64_t size;
  std::uint64_t used;
  std::uint64_t available;
};

Space space_of(const Path& path) {
  struct statvfs space{};
  EXPECT_EQ(error_of(::statvfs(path.c_str(), &space)), 0);
  return {space.f_blocks * space.f_frsize, (space.f_blocks - space.f_bfree) * space.f_frsize,
          space.f_bavail * space.f_frsize};
}

TEST(DiskFree, ShowsTheLimitAndWhatEvictingCouldFree) {
  const Mount cache({"--max-size", "8M", "--keep", "kept"});
  put_each(cache, {"kept", "open", "plain"}, kMiB);
  const Descriptor file = open_file(cache / "open", O_RDONLY);
  const Space space = space_of(cache.root());
  EXPECT_EQ(space.size, 8 * kMiB);
  EXPECT_EQ(space.used, 3 * kMiB);
  EXPECT_EQ(space.available, 6 * kMiB);
}

TEST(DiskFree, FullCacheIsHalfUsed) {
  const Mount cache({"--max-size", "1M"});
  put_fillers(cache, 6, 256 * kKiB);
  EXPECT_EQ(cache.shell("df --output=pcent . | tail -1 | tr -d ' '").out, "50%\n");
}

TEST(DiskFree, WithoutALimitShowsTheDiskOfTheStore) {
  const Mount cache({"--max-size", "unlimited"});
  EXPECT_EQ(space_of(cache.root()).size / kMiB, space_of(cache.store()).size / kMiB);
}

}  // namespace
}  // namespace lrufs::test
