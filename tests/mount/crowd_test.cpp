// Several processes on a full cache. Any of them may miss, and none may read a wrong value.

#include <unistd.h>
#include <cstring>
#include <random>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

constexpr int kProcesses = 4;
constexpr int kTurns = 500;
constexpr int kKeys = 60;

// One process's view of the crowd.
struct Member {
  const Mount& cache;
  int number;
  std::mt19937 random{static_cast<unsigned>(number)};
  int hits = 0;

  std::string any_key() {
    const auto key = random() % kKeys;
    return "d" + std::to_string(key % 4) + "/k" + std::to_string(key);
  }

  // A value says which version it is, and so what its length and all its other bytes must be.
  static std::string version_of(const std::string& key, unsigned char version) {
    return static_cast<char>(version) + value_of(key + std::to_string(version), version * 400UL);
  }

  std::string new_value(const std::string& key) {
    return version_of(key, static_cast<unsigned char>(random()));
  }

  void verify(const std::string& key) {
    const std::optional<std::string> value = cache.get(key);
    if (!value) return;
    ++hits;
    EXPECT_TRUE(!value->empty() && *value == version_of(key, value->front()))
        << key << " has " << value->size() << " wrong bytes";
  }

  void put_through_rename(const std::string& key) {
    const Path temporary = cache / ("tmp" + std::to_string(number));
    put(temporary, new_value(key));
    expect_done_or_missed(move(temporary, cache / key));
  }

  static void expect_done_or_missed(int error) {
    EXPECT_TRUE(error == 0 || error == ENOENT) << std::strerror(error);
  }
};

// Runs `turn` many times in each of several processes, then checks the books.
void run_crowd(Mount& cache, const std::function<void(Member&)>& turn) {
  ASSERT_TRUE(cache.shell("mkdir d0 d1 d2 d3").ok());
  std::vector<Process> crowd;
  crowd.reserve(kProcesses);
  for (int number = 0; number < kProcesses; ++number) {
    crowd.push_back(Process::fork([&] {
      Member member{cache, number};
      for (int i = 0; i < kTurns && !testing::Test::HasFailure(); ++i) turn(member);
      EXPECT_GT(member.hits, 0);
      return 0;
    }));
  }
  for (Process& process : crowd) {
    const Outcome outcome = process.wait();
    EXPECT_TRUE(outcome.ok()) << outcome;
  }

  const Names left = cache.files();
  std::map<ino_t, std::uint64_t> sizes;
  for (const std::string& name : left)
    sizes[status_of(cache / name).st_ino] = status_of(cache / name).st_size;
  std::uint64_t total = 0;
  for (const auto& [inode, size] : sizes) total += size;
  EXPECT_EQ(cache.stat("size"), total);
  EXPECT_LE(total, cache.stat("max_size"));
  EXPECT_GT(cache.stat("evictions"), 0U);
  cache.remount();
  EXPECT_EQ(cache.files(), left);
  EXPECT_EQ(cache.stat("size"), total);
}

TEST(Crowd, PutsThroughRename) {
  Mount cache({"--max-size", "1M"});
  run_crowd(cache, [](Member& member) {
    member.put_through_rename(member.any_key());
    member.verify(member.any_key());
  });
}

TEST(Crowd, WritesInPlaceUnderAnAtomicRule) {
  Mount cache({"--max-size", "1M", "--atomic", "*"});
  run_crowd(cache, [](Member& member) {
    const std::string key = member.any_key();
    member.cache.put(key, member.new_value(key));
    member.verify(member.any_key());
  });
}

TEST(Crowd, RemovesListsLinksAndSyncsMeanwhile) {
  Mount cache({"--max-size", "1M", "--max-entries", "20"});
  run_crowd(cache, [](Member& member) {
    member.put_through_rename(member.any_key());
    member.verify(member.any_key());
    const Path path = member.cache / member.any_key();
    const Path alias = member.cache / ("alias" + std::to_string(member.number));
    switch (member.random() % 16) {
      case 0:
        return Member::expect_done_or_missed(erase(path));
      case 1:
        return Member::expect_done_or_missed(touch(path));
      case 2:
        return static_cast<void>(list(path.parent_path()));
      case 3:
        Member::expect_done_or_missed(erase(alias));
        return Member::expect_done_or_missed(hard_link(path, alias));
      case 4: {
        const Descriptor file = create(path.string() + ".synced" + std::to_string(member.number));
        EXPECT_EQ(write_all(file, value_of("synced", 50'000)), 0);
        EXPECT_EQ(error_of(::fsync(file.get())), 0);
        return;
      }
      default:
        return;
    }
  });
}

TEST(Crowd, SeesGroupsWholeOrNotAtAll) {
  Mount cache({"--max-size", "1M", "--group", "/d*/*", "--group", "/tmp*"});
  run_crowd(cache, [](Member& member) {
    if (member.random() % 3 == 0) {
      const std::string key = member.any_key();
      const Path staging = member.cache / ("tmp" + std::to_string(member.number) + "-" +
                                           std::to_string(member.random()));
      make_folder(staging);
      const Descriptor holder(::open(staging.c_str(), O_RDONLY));
      if (!holder) return;
      for (const char* part : {"/a", "/b"})
        put(staging.string() + part, member.new_value(key + part));
      const int error = move(staging, member.cache / key);
      EXPECT_TRUE(error == 0 || error == ENOTEMPTY) << std::strerror(error);
    }
    const std::string key = member.any_key();
    if (const Descriptor first(::open((member.cache / key / "a").c_str(), O_RDONLY)); first) {
      const int hits = member.hits;
      member.verify(key + "/b");
      EXPECT_GT(member.hits, hits) << key << " has only one of its files";
    }
  });
}

}  // namespace
}  // namespace lrufs::test
