// Reading and writing inside one file.

#include <dlfcn.h>
#include <linux/falloc.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cstring>
#include <random>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

// Checks a file as the kernel has it cached, and then as the store has it.
void expect_lasting(Mount& cache, const Path& name, const std::string& value) {
  EXPECT_TRUE(holds(cache, name, value));
  cache.remount();
  EXPECT_TRUE(holds(cache, name, value)) << "after a remount";
}

TEST(Contents, ValuesOfAwkwardSizesComeBack) {
  Mount cache;
  const std::vector<std::size_t> sizes{1,     4095,  4096,     4097, 65535,
                                       65536, 65537, kMiB - 1, kMiB, 3 * kMiB + 1};
  for (const std::size_t size : sizes) put_each(cache, {std::to_string(size)}, size);
  cache.remount();
  for (const std::size_t size : sizes) {
    EXPECT_TRUE(holds(cache, std::to_string(size), value_of(std::to_string(size), size)));
  }
}

TEST(Contents, SmallWritesAddUp) {
  Mount cache;
  const std::string value = value_of("value", 200'000);
  Descriptor file = create(cache / "value");
  for (std::size_t at = 0; at < value.size(); at += 100) {
    ASSERT_EQ(write_all(file, value.substr(at, 100)), 0);
  }
  file.reset();
  expect_lasting(cache, "value", value);
}

TEST(Contents, ReaderSeesEachWriteOfAnUnfinishedFile) {
  const Mount cache;
  const Descriptor writer = create(cache / "value");
  ASSERT_EQ(write_all(writer, "one two"), 0);
  const Descriptor reader = open_file(cache / "value", O_RDONLY);
  EXPECT_EQ(read_all(reader), "one two");
  ASSERT_EQ(write_at(writer, 4, "TWO three"), 0);
  EXPECT_EQ(read_all(reader), "one TWO three");
}

TEST(Contents, AppendsOfSeveralProcessesAllLand) {
  const Mount cache;
  ASSERT_TRUE(
      cache.shell("for p in a b c d; do for i in {1..100}; do echo $p$i >>log; done & done; wait")
          .ok());
  EXPECT_EQ(cache.shell("sort -u log | grep -cE '^[a-d][0-9]+$'").out, "400\n");
}

TEST(Contents, BytesCutOffDoNotComeBackWhenTheFileGrows) {
  Mount cache;
  put_each(cache, {"value"}, 200'000);
  ASSERT_EQ(truncate_to(cache / "value", 70'000), 0);
  ASSERT_EQ(truncate_to(cache / "value", 150'000), 0);
  ASSERT_EQ(append(cache / "value", "end"), 0);
  expect_lasting(cache, "value", value_of("value", 70'000) + std::string(80'000, '\0') + "end");
}

TEST(Contents, HugeHoleReadsAsZerosAndTakesNoDisk) {
  Mount cache({"--max-size", "1T"});
  ASSERT_EQ(write_at(create(cache / "sparse"), 500 * kGiB, "end"), 0);
  cache.remount();
  const Descriptor file = open_file(cache / "sparse", O_RDONLY);
  EXPECT_EQ(read_at(file, 500 * kGiB - 2, 10), std::string("\0\0end", 5));
  EXPECT_EQ(read_at(file, 4 * kGiB - 2, 4), std::string(4, '\0'));
  EXPECT_LT(disk_use(cache.store()), 32 * kMiB);
}

TEST(Contents, SeekingFindsDataAndHoles) {
  constexpr off_t kFar = 64 * kMiB;
  Mount cache;
  cache.put("sparse", "head");
  ASSERT_EQ(write_at(open_file(cache / "sparse", O_WRONLY), kFar, "tail"), 0);
  ASSERT_EQ(truncate_to(cache / "sparse", 2 * kFar), 0);
  cache.remount();
  const Descriptor file = open_file(cache / "sparse", O_RDONLY);
  EXPECT_EQ(::lseek(file.get(), 0, SEEK_DATA), 0);
  const off_t hole = ::lseek(file.get(), 0, SEEK_HOLE);
  EXPECT_TRUE(hole >= 4 && hole <= off_t{kMiB}) << hole;
  EXPECT_EQ(::lseek(file.get(), hole, SEEK_DATA), kFar);
  EXPECT_EQ(error_of(::lseek(file.get(), kFar + off_t{kMiB}, SEEK_DATA)), ENXIO);
  EXPECT_EQ(error_of(::lseek(file.get(), 2 * kFar, SEEK_HOLE)), ENXIO);
}

TEST(Contents, FallocateGrowsAFileAndNeverShrinksIt) {
  Mount cache;
  Descriptor file = create(cache / "value");
  ASSERT_EQ(write_all(file, "start"), 0);
  ASSERT_EQ(error_of(::fallocate(file.get(), 0, 0, 100'000)), 0);
  ASSERT_EQ(error_of(::fallocate(file.get(), 0, 0, 2)), 0);
  ASSERT_EQ(error_of(::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, 200'000)), 0);
  file.reset();
  expect_lasting(cache, "value", "start" + std::string(99'995, '\0'));
}

TEST(Contents, PunchedHoleReadsAsZeros) {
  Mount cache;
  std::string value = value_of("value", 300'000);
  cache.put("value", value);
  EXPECT_EQ(error_of(::fallocate(open_file(cache / "value", O_RDWR).get(),
                                 FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1000, 200'000)),
            0);
  expect_lasting(cache, "value", value.replace(1000, 200'000, 200'000, '\0'));
}

TEST(Contents, RandomEditsMatchThoseOfAString) {
  Mount cache;
  std::mt19937 random(7);
  std::string expected;
  for (int round = 0; round < 4; ++round) {
    Descriptor file = open_file(cache / "value", O_RDWR | O_CREAT);
    for (int edit = 0; edit < 150; ++edit) {
      const std::size_t at = random() % 400'000;
      if (random() % 5 == 0) {
        ASSERT_EQ(error_of(::ftruncate(file.get(), static_cast<off_t>(at))), 0);
        expected.resize(at);
      } else {
        const std::string bytes = value_of(std::to_string(at), 1 + random() % (2 << random() % 17));
        ASSERT_EQ(write_at(file, at, bytes), 0);
        expected.resize(std::max(expected.size(), at + bytes.size()));
        expected.replace(at, bytes.size(), bytes);
      }
      drop_cached_pages(file);
      ASSERT_TRUE(read_all(file) == expected) << "round " << round << ", edit " << edit;
    }
    file.reset();
    expect_lasting(cache, "value", expected);
  }
}

TEST(Contents, UnlinkedFileCanStillBeWritten) {
  Mount cache;
  Descriptor file = open_file(cache / "temporary", O_RDWR | O_CREAT);
  ASSERT_EQ(erase(cache / "temporary"), 0);
  const std::string value = value_of("temporary", 300'000);
  ASSERT_EQ(write_all(file, value), 0);
  drop_cached_pages(file);
  EXPECT_TRUE(read_all(file) == value);
  EXPECT_EQ(close_file(file), 0);
  cache.remount();
  EXPECT_EQ(cache.stat("size"), 0U);
}

// As when an open has found the name just before another process replaces or removes it.
TEST(Contents, FileThatLostItsNameOnTheWayToBeingOpenedIsWhole) {
  Mount cache;
  put_each(cache, {"value"}, 100'000);
  cache.remount();
  const Descriptor found = open_file(cache / "value", O_PATH);
  ASSERT_EQ(erase(cache / "value"), 0);
  ASSERT_EQ(error_of(::fsync(create(cache / "other").get())), 0);
  EXPECT_TRUE(get("/proc/self/fd/" + std::to_string(found.get())) == value_of("value", 100'000));
}

TEST(Mapped, WritesAfterTheLastCloseAreStored) {
  Mount cache;
  std::string value = value_of("value", 200'000);
  cache.put("value", value);
  std::memcpy(Mapping(cache / "value", value.size()).data() + 65'534, "hello", 5);
  expect_lasting(cache, "value", value.replace(65'534, 5, "hello"));
}

TEST(Mapped, ProcessesSeeEachOthersWrites) {
  const Mount cache;
  cache.put("shared", "....");
  const Mapping mapping(cache / "shared", 4);
  mapping.data()[0] = 'a';
  ASSERT_TRUE(
      cache.shell("grep -q a shared && printf b | dd of=shared bs=1 seek=1 conv=notrunc").ok());
  EXPECT_EQ(std::string(mapping.data(), 4), "ab..");
}

TEST(Programs, RunFromTheCache) {
  Mount cache;
  ASSERT_TRUE(cache.shell("cp /bin/echo echo && ./echo").ok());
  cache.remount();
  EXPECT_EQ(run({cache / "echo", "ran"}).out, "ran\n");
}

TEST(Programs, LibraryLoadsFromTheCacheAndStaysWhileLoaded) {
  const Mount cache({"--max-entries", "2"});
  std::filesystem::copy_file(LRUFS_TEST_LIBRARY, cache / "library.so");
  void* library = ::dlopen((cache / "library.so").c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << ::dlerror();
  put_fillers(cache, 4);
  EXPECT_TRUE(cache.has("library.so"));
  EXPECT_EQ(reinterpret_cast<int (*)(int)>(::dlsym(library, "twice"))(21), 42);
  ::dlclose(library);
}

TEST(Locks, FlockExcludesOtherProcessesUntilClose) {
  const Mount cache;
  Descriptor file = create(cache / "lock");
  ASSERT_EQ(error_of(::flock(file.get(), LOCK_EX)), 0);
  EXPECT_EQ(cache.shell("flock -n lock true").status, 1);
  file.reset();
  EXPECT_EQ(cache.shell("flock -n lock true").status, 0);
}

int lock_range(const Descriptor& file, off_t start, off_t length) {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  return error_of(::fcntl(file.get(), F_SETLK, &range));
}

TEST(Locks, FcntlLocksARange) {
  const Mount cache;
  const Descriptor file = create(cache / "lock");
  ASSERT_EQ(lock_range(file, 0, 10), 0);
  const auto lock_elsewhere = [&](off_t start) {
    return Process::fork([&] { return lock_range(open_file(cache / "lock", O_RDWR), start, 1); })
        .wait()
        .status;
  };
  EXPECT_EQ(lock_elsewhere(9), EAGAIN);
  EXPECT_EQ(lock_elsewhere(10), 0);
}

TEST(Holes, AreLeftOutByDuAndCountTowardTheLimit) {
  Mount cache;
  const auto taken_after = [&](const std::string& script) {
    EXPECT_TRUE(cache.shell(script).ok()) << script;
    return static_cast<std::uint64_t>(status_of(cache / "file").st_blocks) * 512;
  };
  const std::string write = "dd if=/dev/zero of=file bs=1M count=1 conv=notrunc seek=";
  EXPECT_EQ(taken_after("truncate -s 10000000 file"), 0U);
  EXPECT_EQ(cache.stat("size"), 10'000'000U);
  EXPECT_EQ(taken_after(write + "2; " + write + "2; " + write + "20"), 2 * kMiB);
  cache.remount();
  EXPECT_EQ(taken_after("true"), 2 * kMiB);
  EXPECT_EQ(taken_after("fallocate -o 5M -l 1M file"), 3 * kMiB);
  EXPECT_EQ(taken_after("fallocate -p -o 1M -l 2M file"), 2 * kMiB);
  EXPECT_EQ(taken_after("truncate -s 8M file; truncate -s 30M file"), kMiB);
  EXPECT_EQ(taken_after("head -c 1024 /dev/zero >file"), kKiB);
}

}  // namespace
}  // namespace lrufs::test
