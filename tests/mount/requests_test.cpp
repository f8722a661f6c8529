// The requests that each operation costs. A round trip to the daemon is most of the time of each,
// so these counts guard speed as no timing can.

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <nlohmann/json.hpp>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

using Counts = std::map<std::string, std::uint64_t>;

class Requests : public testing::Test {
 protected:
  static constexpr int kTimes = 50;

  // The kernel asks some things only once, such as whether there are extended attributes.
  Requests() {
    put_each(cache_, {"warm"}, 4 * kKiB);
    cache_.get("warm");
  }

  // The requests of one call of `operation`, which gets a new name each time. Those that come less
  // often than that are left out: the kernel batches some, and sends others when it likes.
  Counts cost_of(const std::function<void(const std::string&)>& operation) {
    const Counts before = counts();
    for (int i = 0; i < kTimes; ++i) operation("name" + std::to_string(i));
    Counts each;
    for (const auto& [kind, count] : counts()) {
      const std::uint64_t added = count - (before.contains(kind) ? before.at(kind) : 0);
      if (const std::uint64_t rounded = (added + kTimes / 2) / kTimes) each[kind] = rounded;
    }
    // These need no answer, so nobody waits for them.
    each.erase("forget");
    each.erase("batch_forget");
    return each;
  }

  // The same for an operation that changes its directory so many times. After each change, a
  // kernel before 7.3 may ask for the directory's attributes, whatever the filesystem does.
  Counts cost_with_changes(std::uint64_t changes,
                           const std::function<void(const std::string&)>& operation) {
    Counts cost = cost_of(operation);
    const auto asked = cost.find("getattr");
    if (!kernel_is_at_least("7.3") && asked != cost.end() && asked->second == changes) {
      cost.erase(asked);
    }
    return cost;
  }

  [[nodiscard]] Counts counts() const {
    return nlohmann::json::parse(cache_.get(".lrufs/requests.json").value_or(""));
  }

  Mount cache_;
  const std::string value_ = value_of("value", 4 * kKiB);
};

TEST_F(Requests, WarmHitOnlyOpensAndReleases) {
  EXPECT_EQ(cost_of([&](const auto&) { cache_.get("warm"); }),
            (Counts{{"open", 1}, {"release", 1}}));
}

class FirstRead : public Requests {
 protected:
  void SetUp() override {
    if (!kernel_is_at_least("6.12")) GTEST_SKIP() << "older kernels are not given pages unasked";
  }

  // Has `write` leave `value` under each name, and then reads it.
  void expect_open_and_release(const std::string& value,
                               const std::function<void(const Path&)>& write) {
    cost_of([&](const auto& name) {
      write(cache_ / name);
      status_of(cache_ / name);
    });
    EXPECT_EQ(cost_of([&](const auto& name) { EXPECT_TRUE(holds(cache_, name, value)); }),
              (Counts{{"open", 1}, {"release", 1}}));
  }
};

TEST_F(FirstRead, OfANewValueOnlyOpensAndReleases) {
  for (const std::size_t size : {10'001, 10'000, 200'001, 4096, 9}) {
    SCOPED_TRACE(size);
    const std::string value = value_of("odd", size);
    expect_open_and_release(value, [&](const Path& path) { cache_.put(path, value); });
  }
}

TEST_F(FirstRead, OfAFileWrittenInPartsOfPagesOnlyOpensAndReleases) {
  constexpr std::size_t kRecord = 10'240;  // as tar writes
  const std::string value = value_of("parts", 15 * kRecord + 1);
  expect_open_and_release(value, [&](const Path& path) {
    const Descriptor file = create(path);
    for (std::size_t at = 0; at < value.size(); at += kRecord) {
      EXPECT_EQ(write_all(file, value.substr(at, kRecord)), 0);
    }
  });
}

TEST_F(FirstRead, OfAFileThatShrankAndGrewOnlyOpensAndReleases) {
  const std::string former = value_of("former", 20'000);
  const std::string value = former.substr(0, 5000) + std::string(10'000, '\0') + "end";
  expect_open_and_release(value, [&](const Path& path) {
    const Descriptor file = create(path);
    EXPECT_EQ(write_all(file, former), 0);
    EXPECT_EQ(truncate_to(path, 5000), 0);
    EXPECT_EQ(write_at(file, 15'000, "end"), 0);
  });
}

TEST_F(FirstRead, OfASmallEditedFileOnlyOpensAndReleases) {
  expect_open_and_release(value_ + "more", [&](const Path& path) {
    cache_.put(path, value_);
    EXPECT_EQ(append(path, "more"), 0);
  });
}

TEST_F(FirstRead, OfAFileWithAPunchedHoleOnlyOpensAndReleases) {
  expect_open_and_release(std::string(value_.size(), '\0') + "end", [&](const Path& path) {
    const Descriptor file = create(path);
    EXPECT_EQ(write_all(file, value_ + "end"), 0);
    EXPECT_EQ(::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4 * kKiB), 0);
  });
}

TEST_F(FirstRead, OfAHoleAsksTheDaemonSinceHolesAreNotCachedUnasked) {
  constexpr std::uint64_t kHole = 512 * kKiB;
  ASSERT_EQ(::ftruncate(create(cache_ / "resized").get(), kHole), 0);
  ASSERT_EQ(::fallocate(create(cache_ / "allocated").get(), 0, 0, kHole), 0);
  ASSERT_EQ(write_at(create(cache_ / "skipped"), kHole - 1, std::string(1, '\0')), 0);
  for (const char* name : {"resized", "allocated", "skipped"}) {
    const std::uint64_t before = counts()["read"];
    EXPECT_TRUE(holds(cache_, name, std::string(kHole, '\0')));
    EXPECT_GT(counts()["read"], before + 1) << name;
  }
}

TEST_F(Requests, ColdMappedFileIsReadInLargerRequestsWhereTheDaemonMayAskForThem) {
  constexpr std::uint64_t kSize = 8 * kMiB;
  const std::string value(kSize, 'm');
  cache_.put("mapped", value);
  cache_.remount();
  const Descriptor file(::open((cache_ / "mapped").c_str(), O_RDONLY));
  void* mapping = ::mmap(nullptr, kSize, PROT_READ, MAP_SHARED, file.get(), 0);
  ASSERT_NE(mapping, MAP_FAILED);
  for (std::uint64_t offset = 0; offset < kSize; offset += 4 * kKiB) {
    ASSERT_EQ(static_cast<const char*>(mapping)[offset], 'm');
  }
  ::munmap(mapping, kSize);
  const bool may_ask = ::access("/sys/class/bdi", W_OK) == 0;
  EXPECT_LE(counts()["read"], kSize / ((may_ask ? 512 : 128) * kKiB) + 4);
}

TEST_F(Requests, StatOfAKnownNameCostsNone) {
  EXPECT_EQ(cost_of([&](const auto&) { status_of(cache_ / "warm"); }), Counts{});
}

TEST_F(Requests, MissIsOneLookupAndNoneWhenRepeated) {
  const auto miss = [&](const auto& name) { cache_.get(name); };
  EXPECT_EQ(cost_of(miss), (Counts{{"lookup", 1}}));
  EXPECT_EQ(cost_of(miss), Counts{});
}

TEST_F(Requests, Put) {
  EXPECT_EQ(cost_with_changes(1, [&](const auto& name) { cache_.put(name, value_); }),
            (Counts{{"lookup", 1}, {"create", 1}, {"write", 1}, {"flush", 1}, {"release", 1}}));
}

TEST_F(Requests, ChownIsOneRequest) {
  const Descriptor file = open_file(cache_ / "warm", O_RDONLY);
  EXPECT_EQ(
      cost_of([&](const auto&) { ASSERT_EQ(::fchown(file.get(), ::getuid(), ::getgid()), 0); }),
      (Counts{{"setattr", 1}}));
}

TEST_F(Requests, PutThroughRenameAddsALookupAndTheRename) {
  const Counts cost = cost_with_changes(2, [&](const std::string& name) {
    cache_.put(name + ".tmp", value_);
    EXPECT_EQ(move(cache_ / (name + ".tmp"), cache_ / name), 0);
  });
  EXPECT_EQ(cost, (Counts{{"lookup", 2},
                          {"create", 1},
                          {"write", 1},
                          {"flush", 1},
                          {"release", 1},
                          {"rename", 1}}));
}

TEST_F(Requests, EvictingAddsNoneToAPut) {
  ASSERT_TRUE(cache_.command("resize", {"--max-entries", "1"}).ok());
  EXPECT_EQ(cost_with_changes(1, [&](const auto& name) { cache_.put(name, value_); }),
            (Counts{{"lookup", 1}, {"create", 1}, {"write", 1}, {"flush", 1}, {"release", 1}}));
  EXPECT_EQ(cache_.stat("evictions"), std::uint64_t{kTimes});
}

TEST_F(Requests, LongListingCostsNoneForEachFile) {
  put_fillers(cache_, 2000);
  cache_.remount();
  ASSERT_TRUE(cache_.shell("ls -l").ok());
  Counts cost = counts();
  // A page holds about 25 names with their attributes.
  EXPECT_LE(cost["readdirplus"], 100U);
  cost.erase("readdirplus");
  for (const auto& [kind, count] : cost) EXPECT_LE(count, 4U) << kind;
}

}  // namespace
}  // namespace lrufs::test
