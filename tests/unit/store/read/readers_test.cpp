#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <future>
#include <optional>
#include <thread>

#include "store/format/format.h"
#include "tests/support/system_reads.h"
#include "tests/unit/store/driver.h"
#include "tests/unit/store/hooked_files.h"

namespace lrufs::store {
namespace {

using test::SystemReads;

bool are_readers_asleep() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id;
    std::string name;
    std::string state;
    std::ifstream(thread.path() / "stat") >> id >> name >> state;
    if (name == "(lrufs-read)" && state != "S") return false;
  }
  return true;
}

class StoreReads : public testing::Test {
 protected:
  // Makes files, and opens the store again so that memory has none of them.
  std::vector<InodeNumber> add_cold(int count, std::size_t size) {
    std::vector<InodeNumber> files(count);
    {
      Driver first(scratch.path());
      for (InodeNumber& inode : files) inode = first.add(size);
    }
    store.emplace(hooked(scratch.path(), [this](Access access, const std::string&) {
      if (access == Access::kWrite || access == Access::kDropPages) return 0;
      ++accesses;
      if (std::this_thread::get_id() == caller) ++callers_accesses;
      return error.load();
    }));
    accesses = callers_accesses = 0;
    return files;
  }

  // Checks the bytes too.
  bool is_answered_at_once(InodeNumber inode, std::uint64_t offset, std::string_view expected) {
    const auto answerer = std::make_shared<std::promise<std::thread::id>>();
    (*store)->read(inode, offset, expected.size(), [=](const Result<Pieces>& bytes) {
      EXPECT_TRUE(bytes.map(joined) == expected);
      answerer->set_value(std::this_thread::get_id());
    });
    return answerer->get_future().get() == caller;
  }

  // Waits until the disk has been read this often, which only reading ahead can bring about.
  void await_accesses(std::size_t count) const {
    ASSERT_TRUE(test::eventually([&] { return accesses >= count; })) << accesses << " of " << count;
  }

  [[nodiscard]] std::uint64_t table_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(scratch.path())) {
      std::error_code gone;
      const std::uint64_t size = file.path().extension() == ".sst" ? file.file_size(gone) : 0;
      if (!gone) bytes += size;
    }
    return bytes;
  }

  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<std::size_t> accesses = 0;
  std::atomic<std::size_t> callers_accesses = 0;
  std::atomic<int> error = 0;
  test::Scratch scratch;
  std::optional<Driver> store;
};

TEST_F(StoreReads, OfWhatWasJustWrittenNeedNoOtherThread) {
  add_cold(0, 0);
  const InodeNumber inode = store->add(100'000);
  EXPECT_TRUE(is_answered_at_once(inode, 0, contents_of(inode, 100'000)));
  // It leaves the queue, and stays in RocksDB's write buffer.
  for (int i = 0; i < 40; ++i) {
    store->add(1);
    (*store)->commit();
  }
  ASSERT_TRUE(store->sync());
  EXPECT_TRUE(is_answered_at_once(inode, 0, contents_of(inode, 100'000)));
  EXPECT_EQ(accesses, 0U);
}

TEST_F(StoreReads, GoToTheDiskOnAnotherThreadAndOnlyOnce) {
  const InodeNumber inode = add_cold(20, 100'000)[10];
  EXPECT_FALSE(is_answered_at_once(inode, 0, contents_of(inode, 100'000)));
  EXPECT_TRUE(is_answered_at_once(inode, 0, contents_of(inode, 100'000)));
  EXPECT_LE(accesses, 3U);  // a page and two chunks
  EXPECT_EQ(callers_accesses, 0U);
}

TEST_F(StoreReads, OfFilesInTheOrderOfTheirMakingAreFetchedAhead) {
  constexpr std::size_t kSize = 10'000;  // each has a block of its table to itself
  const std::vector<InodeNumber> files = add_cold(1000, kSize);
  std::size_t slow = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    ASSERT_NO_FATAL_FAILURE(await_accesses(i < 2 ? 0 : std::min(i + 2, files.size())));
    slow += is_answered_at_once(files[i], 0, contents_of(files[i], kSize)) ? 0 : 1;
  }
  EXPECT_LT(slow, files.size() / 10);
  EXPECT_LT(accesses, files.size() * 11 / 10);
  EXPECT_EQ(callers_accesses, 0U);
}

TEST_F(StoreReads, ThatJumpAboutFetchNothingMore) {
  const std::vector<InodeNumber> files = add_cold(1000, 10'000);
  for (std::size_t i = 1; i <= 20; ++i) EXPECT_TRUE(store->holds(files[i * 379 % 1000], 10'000));
  ASSERT_TRUE((*store)->close());
  EXPECT_LE(accesses, 20U + 10);  // closing opens the table that it writes
}

TEST_F(StoreReads, OfALargeFileInPiecesThatStraddleBlocksFetchEachAboutOnce) {
  constexpr std::size_t kSize = 24 * kMiB;
  const InodeNumber inode = add_cold(1, kSize).front();
  const std::string bytes = contents_of(inode, kSize);
  for (std::size_t offset = 0; offset < kSize; offset += 48 * kKiB) {
    is_answered_at_once(inode, offset, std::string_view(bytes).substr(offset, 48 * kKiB));
  }
  // Without the block cache each is read 2.33 times. A read may race with a batch for its block.
  EXPECT_LT(accesses, 2 * kSize / kBlockSize);
  EXPECT_EQ(callers_accesses, 0U);
}

TEST_F(StoreReads, OfALargeEditedFileTakeFewSystemCallsAndFetchLittleTwice) {
  constexpr std::size_t kSize = 64 * kMiB;
  const InodeNumber inode = add_cold(1, kSize).front();
  std::string bytes = contents_of(inode, kSize);
  for (const std::uint64_t edited : {4 * kMiB - 1, 8 * kMiB}) {
    (*store)->write(inode, edited, bytes.replace(edited, 1, "!").substr(edited, 1));
  }
  ASSERT_TRUE(store->sync());
  const SystemReads before = SystemReads::of_other_threads();
  for (std::size_t offset = 0; offset < kSize; offset += kMiB) {
    // On busy cores, this reader could overtake a batch that has not started.
    ASSERT_TRUE(test::eventually(are_readers_asleep));
    is_answered_at_once(inode, offset, std::string_view(bytes).substr(offset, kMiB));
  }
  const SystemReads made = SystemReads::of_other_threads() - before;
  EXPECT_LT(made.calls, kSize / kBlockSize / 2);
  EXPECT_LT(made.bytes, kSize * 3 / 2);
}

TEST_F(StoreReads, ThatEndBeforeAGapInTheLogFetchLittleOfWhatLiesBeyond) {
  constexpr std::size_t kSize = 8 * kMiB;
  // Each opening starts a segment, so the removed file leaves nothing but a gap.
  const InodeNumber inode = Driver(scratch.path()).add(kSize);
  const InodeNumber removed = Driver(scratch.path()).add(4 * kSize + kMiB);
  {
    Driver last(scratch.path());
    last.add(4 * kSize);
    last.remove(removed);
    ASSERT_TRUE(last.sync());
    ASSERT_TRUE(test::eventually([&] { return table_bytes() < 5 * kSize + kMiB; }));
  }
  add_cold(0, 0);
  const std::string bytes = contents_of(inode, kSize);
  const SystemReads before = SystemReads::of_other_threads();
  for (std::size_t offset = 0; offset < kSize; offset += 128 * kKiB) {
    is_answered_at_once(inode, offset, std::string_view(bytes).substr(offset, 128 * kKiB));
    ASSERT_TRUE(test::eventually(are_readers_asleep));
  }
  const std::uint64_t read = (SystemReads::of_other_threads() - before).bytes;
  EXPECT_GE(read, kSize);
  EXPECT_LT(read, kSize + 5 * kMiB);
}

TEST_F(StoreReads, ThatFailForAPassingCauseAreNotDamage) {
  const InodeNumber inode = add_cold(1, 100'000).front();
  for (const int code : {EMFILE, ENOMEM, EACCES, ETIMEDOUT}) {
    error = code;
    EXPECT_EQ(store->read(inode, 0, 100'000).error().code, EIO) << code;
  }
  error = 0;
  EXPECT_TRUE(store->holds(inode, 100'000));
  EXPECT_TRUE(store->damaged().empty());
}

TEST_F(StoreReads, OfASectorThatStaysUnreadableAreDamage) {
  const InodeNumber inode = add_cold(1, 1000).front();
  error = EIO;
  EXPECT_EQ(store->read(inode, 0, 1000).error().code, kCorrupt);
  error = 0;
}

}  // namespace
}  // namespace lrufs::store
