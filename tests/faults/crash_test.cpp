// The daemon is killed.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <filesystem>
#include <iostream>
#include <thread>
#include <vector>

#include "tests/faults/workload.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

// A file's name ends in its size, so anyone can tell whether it is whole.
std::string value_for(const std::string& name) {
  return value_of(name, std::stoul(name.substr(name.rfind('-') + 1)));
}

// Writers that run until the daemon dies, and what they were promised.
class Writers {
 public:
  static constexpr std::size_t kPageSize = 4096;
  static constexpr std::size_t kPages = 64;
  static constexpr const char* kJournal = "kept/journal";

  explicit Writers(const Mount& cache) : cache_(cache), versions_(kPages, {0}) {
    std::string pages;
    for (std::size_t page = 0; page < kPages; ++page) pages += page_of(0);
    cache.put(kJournal, pages);
    std::filesystem::create_directory(cache / "drafts");
    EXPECT_EQ(::fsync(open_file(cache / kJournal, O_RDWR).get()), 0);
  }

  // Files are rarely flushed in bulk between syncs, so only some rounds have any.
  void start(std::mt19937& random) {
    for (int i = 0; i < 3; ++i) threads_.emplace_back(&Writers::churn, this, random());
    if (random() % 2 == 0) return;
    threads_.emplace_back(&Writers::put_and_sync, this, random());
    threads_.emplace_back(&Writers::edit_journal, this, random());
  }

  void join() { threads_.clear(); }

  // Gives the number of files.
  std::size_t verify() {
    const Names names = cache_.files();
    std::uint64_t size = 0;
    for (const std::string& name : names) {
      const std::string value = cache_.get(name).value();
      size += value.size();
      if (name == kJournal) continue;
      EXPECT_TRUE(value == value_for(Path(name).filename())) << name << ": " << value.size();
    }
    EXPECT_EQ(cache_.stat("size"), size);
    EXPECT_EQ(cache_.stat("entries"), names.size());
    EXPECT_LE(disk_use(cache_.store()), disk_bound(cache_.stat("max_size"), names.size()));

    for (const std::string& name : synced_) EXPECT_TRUE(names.contains(name)) << name;
    for (const std::string& name : names) {
      // Kept files that came back without a promise would pile up.
      if (!name.starts_with("kept/") || name == kJournal) continue;
      if (std::ranges::count(synced_, name) == 0) std::filesystem::remove(cache_ / name);
    }
    verify_journal();
    return names.size();
  }

 private:
  enum class Sync { kNo, kYes };

  static std::string page_of(std::uint64_t version) {
    return value_of(std::to_string(version), kPageSize);
  }

  std::string new_name(std::size_t largest, std::mt19937& random) {
    return std::to_string(++names_) + "-" + std::to_string(size_between(100, largest, random));
  }

  // Opens nothing by a call that would fail the test, since the daemon may die at any point.
  bool write_file(const std::string& name, Sync sync) {
    Descriptor file(::open((cache_ / name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    const std::string value = value_for(Path(name).filename());
    constexpr std::size_t kPiece = 150'000;
    for (std::size_t done = 0; done < value.size(); done += kPiece) {
      if (write_all(file, std::string_view(value).substr(done, kPiece)) != 0) return false;
    }
    return (sync == Sync::kNo || ::fsync(file.get()) == 0) && close_file(file) == 0;
  }

  // Touching some of the older files leaves survivors in each segment, for the cleaner to copy.
  void churn(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<std::string> hot;
    while (true) {
      const std::string name = new_name(kMiB, random);
      const bool by_rename = random() % 4 == 0;
      if (!write_file(by_rename ? "drafts/" + name : name, Sync::kNo)) return;
      if (by_rename) ::rename((cache_ / "drafts" / name).c_str(), (cache_ / name).c_str());
      if (random() % 4 == 0) hot.push_back(name);
      if (hot.empty()) continue;
      ::utimensat(AT_FDCWD, (cache_ / hot[random() % hot.size()]).c_str(), nullptr, 0);
    }
  }

  void put_and_sync(unsigned seed) {
    std::mt19937 random(seed);
    while (true) {
      const std::string name = "kept/" + new_name(kMiB / 2, random);
      if (!write_file(name, Sync::kYes)) return;
      synced_.push_back(name);
      if (synced_.size() <= 4) continue;
      ::unlink((cache_ / synced_.front()).c_str());
      synced_.pop_front();
    }
  }

  void edit_journal(unsigned seed) {
    std::mt19937 random(seed);
    const Descriptor file(::open((cache_ / kJournal).c_str(), O_RDWR | O_CLOEXEC));
    while (true) {
      const std::size_t page = random() % kPages;
      versions_[page].push_back(++last_version_);
      if (write_at(file, page * kPageSize, page_of(last_version_)) != 0) return;
      if (random() % 4 != 0) continue;
      if (::fsync(file.get()) != 0) return;
      for (auto& versions : versions_) versions = {versions.back()};
    }
  }

  void verify_journal() {
    const std::string journal = cache_.get(kJournal).value();
    ASSERT_EQ(journal.size(), kPages * kPageSize);
    for (std::size_t page = 0; page < kPages; ++page) {
      const std::string bytes = journal.substr(page * kPageSize, kPageSize);
      std::erase_if(versions_[page], [&](auto version) { return page_of(version) != bytes; });
      ASSERT_EQ(versions_[page].size(), 1U) << "page " << page << " of the journal is wrong";
    }
  }

  const Mount& cache_;
  std::atomic<std::uint64_t> names_ = 0;
  std::deque<std::string> synced_;
  std::vector<std::vector<std::uint64_t>> versions_;  // that each page of the journal may have
  std::uint64_t last_version_ = 0;
  std::vector<std::jthread> threads_;
};

TEST(KilledDaemon, AtRandomMomentsLeavesWholeFilesAndRightAccounts) {
  const std::uint64_t rounds = setting("LRUFS_CRASH_ROUNDS", 8);
  const std::uint64_t seed = setting("LRUFS_CRASH_SEED", 1);
  std::mt19937 random(seed);
  auto cache = Mount::prepare({.time_limit = kPatience * (3 + rounds / 4)});
  cache.mount({"--max-size", "12M", "--keep", "kept/*"});
  Writers writers(cache);

  std::size_t verified = 0;
  std::uint64_t round = 0;
  for (; round < rounds && !HasFailure(); ++round) {
    SCOPED_TRACE("seed " + std::to_string(seed) + ", round " + std::to_string(round));
    writers.start(random);
    std::this_thread::sleep_for(Duration(random() % 400));
    cache.crash();
    writers.join();
    if (round % 8 == 7) {
      const Outcome checked = run_lrufs({"check", cache.store()});
      EXPECT_TRUE(checked.ok()) << checked;
    }
    cache.mount(random() % 4 == 0 ? Args{"--compress"} : Args{});
    verified += writers.verify();
  }
  std::cout << round << " crashes, " << verified << " files verified\n";
  EXPECT_GT(verified, rounds);
}

TEST(KilledDaemon, KeepsFilesThatWereFinishedTwoSecondsEarlier) {
  Mount cache;
  const Names names{"small-100", "bulk-5000000", "more-70000"};
  for (const std::string& name : names) cache.put(name, value_for(name));
  std::this_thread::sleep_for(std::chrono::seconds(2));
  cache.crash();
  cache.mount();
  EXPECT_EQ(cache.files(), names);
  for (const std::string& name : names) EXPECT_TRUE(cache.get(name) == value_for(name)) << name;
}

TEST(KilledDaemon, KeepsAFileThatFsyncFinishedAndFreesAnUnfinishedOne) {
  Mount cache;
  Descriptor unfinished = open_file(cache / "unfinished", O_WRONLY | O_CREAT);
  Descriptor synced = open_file(cache / "synced", O_WRONLY | O_CREAT);
  ASSERT_EQ(write_all(unfinished, value_of("unfinished", 48 * kMiB)), 0);
  ASSERT_EQ(write_all(synced, value_of("synced", 3 * kMiB)), 0);
  ASSERT_EQ(::fsync(synced.get()), 0);
  ASSERT_GT(disk_use(cache.store()), 48 * kMiB);
  cache.crash();
  unfinished.reset();
  synced.reset();

  cache.mount();
  EXPECT_EQ(cache.files(), Names{"synced"});
  EXPECT_TRUE(cache.get("synced") == value_of("synced", 3 * kMiB));
  EXPECT_TRUE(eventually([&] { return disk_use(cache.store()) < 24 * kMiB; }));
}

}  // namespace
}  // namespace lrufs::test
