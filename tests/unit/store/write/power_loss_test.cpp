// A kill leaves the page cache intact, and a loss of power does not. These tests note what RocksDB
// has synced, and open a copy of the store that has only that.

#include <gtest/gtest.h>
#include <rocksdb/file_system.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <random>

#include "store/format/format.h"
#include "store/open/check.h"
#include "tests/unit/store/driver.h"

namespace lrufs::store {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

enum class Fault { kKill, kPowerLoss };

// A new file's name lasts once its folder is synced, and its bytes once it is. Deleting and
// renaming last at once, which for the store is the worse case.
class FragileFiles final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  [[nodiscard]] const char* Name() const override { return "FragileFiles"; }

  // Called before a file is synced. Set it before anything is written.
  std::function<void(const std::string& path)> before_sync = [](const std::string&) {};

  // Copies the store as the fault would leave it now.
  void copy(const test::Path& from, const test::Path& to, Fault fault, std::mt19937& random) {
    const std::lock_guard lock(mutex_);
    for (const char* name : {"lrufs.format", "lrufs.synced"})
      test::put(to / name, *test::get(from / name));
    for (const auto& [name, bytes] : snapshot(from / "db")) {
      std::uint64_t size = bytes.size();
      const auto state = files_.find(from / "db" / name);
      if (fault == Fault::kPowerLoss && state != files_.end()) {
        if (!state->second.listed) continue;
        // The kernel may have written some of the rest by itself.
        const std::uint64_t unsynced = size - state->second.synced;
        size = state->second.synced + (random() % 3 == 0 ? random() % (unsynced + 1) : 0);
      }
      test::put(to / "db" / name, std::string_view(bytes).substr(0, size));
    }
  }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* result,
                           IODebugContext* debug) override {
    const std::lock_guard lock(mutex_);
    const IOStatus status = target()->NewWritableFile(path, options, result, debug);
    files_[path] = {};
    if (status.ok()) *result = std::make_unique<File>(std::move(*result), path, *this);
    return status;
  }

  IOStatus NewDirectory(const std::string& /*path*/, const IOOptions&,
                        std::unique_ptr<rocksdb::FSDirectory>* result, IODebugContext*) override {
    *result = std::make_unique<Directory>(*this);
    return IOStatus::OK();
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    const std::lock_guard lock(mutex_);
    return target()->DeleteFile(path, options, debug);
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    const std::lock_guard lock(mutex_);
    files_[to] = {files_[from].synced, true};
    return target()->RenameFile(from, to, options, debug);
  }

 private:
  struct Durable {
    std::uint64_t synced = 0;
    bool listed = false;
  };

  class File final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<FSWritableFile> file, std::string path, FragileFiles& owner)
        : FSWritableFileOwnerWrapper(std::move(file)), path_(std::move(path)), owner_(owner) {}

    using FSWritableFileOwnerWrapper::Append;
    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    IODebugContext* debug) override {
      const std::lock_guard lock(owner_.mutex_);
      return target()->Append(data, options, debug);
    }

    IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
      owner_.before_sync(path_);
      const std::lock_guard lock(owner_.mutex_);
      owner_.files_[path_].synced = GetFileSize(options, debug);
      return IOStatus::OK();
    }

   private:
    std::string path_;
    FragileFiles& owner_;
  };

  class Directory final : public rocksdb::FSDirectory {
   public:
    explicit Directory(FragileFiles& owner) : owner_(owner) {}

    IOStatus Fsync(const IOOptions&, IODebugContext*) override {
      const std::lock_guard lock(owner_.mutex_);
      for (auto& [path, file] : owner_.files_) file.listed = true;
      return IOStatus::OK();
    }

    IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

   private:
    FragileFiles& owner_;
  };

  std::mutex mutex_;
  std::map<std::string, Durable> files_;
};

class StorePowerLoss : public testing::Test {
 protected:
  StorePowerLoss() { store->set_size_limit(8 * kMiB); }

  const test::Path& after(Fault fault) {
    std::filesystem::remove_all(copy);
    files->copy(scratch / "store", copy, fault, random);
    return copy;
  }

  test::Scratch scratch;
  test::Path copy = scratch / "copy";
  std::mt19937 random{1};
  std::shared_ptr<FragileFiles> files;
  Driver store{{.folder = scratch / "store", .wrap_files = [this](const Options::Files& real) {
                  return files = std::make_shared<FragileFiles>(real);
                }}};
};

TEST_F(StorePowerLoss, ANewStoreOutlivesIt) {
  EXPECT_EQ(refusal(after(Fault::kPowerLoss)), "");
}

TEST_F(StorePowerLoss, NeverLeadsToAnInodeNumberBeingGivenAgain) {
  for (const int count : {1, 1'500'000}) {
    InodeNumber last{};
    for (int i = 0; i < count; ++i) {
      ASSERT_TRUE(store.make_room());
      last = store->new_inode();
    }
    EXPECT_GT(Driver(after(Fault::kPowerLoss))->new_inode(), last);
  }
}

TEST_F(StorePowerLoss, ASyncedFileOutlivesItThoughItSkippedTheLog) {
  const InodeNumber inode = store.add(3 * kMiB);
  ASSERT_TRUE(store.sync());
  Driver survivor(after(Fault::kPowerLoss));
  EXPECT_FALSE(survivor.records().at(inode).unfinished);
  EXPECT_TRUE(survivor.holds(inode, 3 * kMiB));
}

TEST_F(StorePowerLoss, ATableThatOvertookTheOneBeforeItLeavesNoGapInAFile) {
  constexpr std::size_t kSize = 30 * kMiB;  // two segments and a half
  store->set_size_limit(std::nullopt);
  auto tables = std::make_shared<std::atomic<int>>(0);
  files->before_sync = [this, tables](const std::string& path) {
    if (!path.ends_with(".sst") || ++*tables > 1) return;
    EXPECT_TRUE(test::eventually([&] { return *tables > 1; })) << "no second flush began";
    after(Fault::kKill);
  };
  const InodeNumber inode = store->new_inode();
  const std::string bytes = contents_of(inode, kSize);
  store->begin(inode);
  store.write(inode, 0, bytes.substr(0, kSize / 2));
  store->commit();
  // A flush that began late would put two segments into one table.
  ASSERT_TRUE(test::eventually([&] { return *tables > 0; })) << "no flush began";
  store.write(inode, kSize / 2, bytes.substr(kSize / 2));
  store->finish(inode);
  store->put(file_record(inode, kSize));
  ASSERT_TRUE(store.sync());
  {
    const Driver early(copy);
    EXPECT_TRUE(!early.records().contains(inode) || early.records().at(inode).unfinished);
  }
  EXPECT_TRUE(Driver(after(Fault::kPowerLoss)).holds(inode, kSize));
}

TEST_F(StorePowerLoss, AFileThatSkippedTheLogComesToOutliveAKillWithoutASync) {
  const InodeNumber inode = store.add(kMiB);
  store->commit();
  EXPECT_TRUE(test::eventually([&] {
    // Being cut short by a crash is no damage.
    EXPECT_EQ(check(after(Fault::kKill), CheckMode::kVerify, {}).value().problem_count, 0U);
    Driver survivor(copy);
    if (!survivor.records().contains(inode) || survivor.records().at(inode).unfinished)
      return false;
    EXPECT_TRUE(survivor.holds(inode, kMiB));
    return true;
  }));
}

TEST_F(StorePowerLoss, DamageToTheSyncedPartOfTheLogIsNotTakenForIt) {
  const InodeNumber inode = store.add(1000);
  ASSERT_TRUE(store.sync());
  store.write(inode, 0, "the newer bytes");
  ASSERT_TRUE(store.sync());
  for (const bool removed : {false, true}) {
    for (auto [name, bytes] : snapshot(after(Fault::kKill))) {
      const std::size_t at = bytes.find("the newer bytes");
      if (at == std::string::npos) continue;
      bytes[at] = 'T';
      test::put(copy / name, bytes);
      if (removed) std::filesystem::remove(copy / name);
    }
    EXPECT_NE(refusal(copy).find("lrufs check --repair"), std::string::npos);
    EXPECT_GT(check(copy, CheckMode::kRepair, {}).value().problem_count, 0U);
    EXPECT_FALSE(Driver(copy).records().contains(inode));
  }
}

TEST_F(StorePowerLoss, ASmallFileNeverSkipsTheLogThoughALargeOneBesideItDoes) {
  const InodeNumber small = store.add(100);
  store.add(kMiB);
  store->commit();
  EXPECT_TRUE(test::eventually([&] {
    Driver survivor(after(Fault::kKill));
    EXPECT_TRUE(!survivor.records().contains(small) || survivor.holds(small, 100));
    return survivor.records().contains(small);
  }));
}

// Each transaction adds a file, removes one, and writes its own number into two places of a journal
// that is edited in place. So the journal tells which transactions a copy must hold.
TEST_F(StorePowerLoss, LeavesWholeTransactionsAndAllThatWasSyncedWhileTheCleanerRuns) {
  constexpr std::uint64_t kSecondPlace = 3 * kBlockSize + 7;
  const auto stamp = [](std::size_t round) { return std::to_string(1'000'000 + round); };
  const InodeNumber journal = store.add(4 * kBlockSize);
  std::vector<std::set<InodeNumber>> history;
  std::set<InodeNumber> alive;
  std::size_t synced = 0;

  for (std::size_t round = 0; round < 250 && !HasFailure(); ++round) {
    ASSERT_TRUE(store.make_room());
    const InodeNumber inode = store->new_inode();
    const std::size_t size = 1 + random() % 500'000;
    store->begin(inode);
    store->write(inode, 0, contents_of(inode, size));
    store->finish(inode);
    store->put(file_record(inode, size));
    alive.insert(inode);
    if (alive.size() > 16) {
      store.remove(
          alive.extract(std::next(alive.begin(), static_cast<int>(random() % 16))).value());
    }
    store->write(journal, 0, stamp(round));
    store->write(journal, kSecondPlace, stamp(round));
    store->commit();
    history.push_back(alive);
    if (round % 97 == 0) {
      ASSERT_TRUE(store.sync());
      synced = round;
    }
    if (random() % 8 != 0) continue;

    SCOPED_TRACE("after round " + std::to_string(round));
    Driver survivor(after(random() % 3 == 0 ? Fault::kKill : Fault::kPowerLoss));
    Records records = survivor.records();
    EXPECT_FALSE(records.extract(journal).mapped().unfinished);
    const std::size_t reached = std::stoul(survivor.read(journal, 0, 7).value()) - 1'000'000;
    EXPECT_GE(reached, synced);
    EXPECT_EQ(survivor.read(journal, kSecondPlace, 7), stamp(reached));
    EXPECT_EQ(records.size(), history.at(reached).size());
    for (const auto& [number, record] : records) {
      EXPECT_TRUE(history.at(reached).contains(number));
      EXPECT_TRUE(record.unfinished ? !history[synced].contains(number)
                                    : survivor.holds(number, record.attributes.size));
    }
  }
}

}  // namespace
}  // namespace lrufs::store
