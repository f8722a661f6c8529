#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>

#include "store/format/format.h"
#include "tests/unit/store/driver.h"
#include "tests/unit/store/hooked_files.h"

namespace lrufs::store {
namespace {

class StoreWriteFailure : public testing::Test {
 protected:
  ~StoreWriteFailure() override { set_hanging(false); }

  void set_hanging(bool value) {
    hanging = value;
    hanging.notify_all();
  }

  // Makes records for as long as the store has room, and gives their bytes.
  std::uint64_t put_while_there_is_room() {
    std::uint64_t bytes = 0;
    while (store->room(Change::kMetadata) == Room::kReady && bytes < 100 * kMiB) {
      InodeRecord link = file_record(store->new_inode(), 0);
      link.target.assign(1000, 't');
      store->put(link);
      bytes += link.target.size();
      if (store->wants_commit()) store->commit();
    }
    return bytes;
  }

  test::Scratch scratch;
  std::atomic<int> error = 0;
  std::atomic<bool> hanging = false;
  Driver store{hooked(scratch.path(), [this](Access access, const std::string&) {
    if (access != Access::kWrite) return 0;
    hanging.wait(true);
    return error.load();
  })};
};

TEST_F(StoreWriteFailure, StopsAllChangesSaysWhyAndLetsReadsGoOn) {
  const InodeNumber saved = store.add(kMiB);
  ASSERT_TRUE(store.sync());
  EXPECT_EQ(store->fault(), std::nullopt);
  error = EROFS;
  const InodeNumber unsaved = store.add(1000);

  EXPECT_LT(put_while_there_is_room(), 12 * kMiB);
  EXPECT_EQ(store.sync().error().code, EIO);
  EXPECT_EQ(store->room(Change::kMetadata), Room::kFailed);
  EXPECT_EQ(store->room(Change::kContents), Room::kFailed);
  EXPECT_THAT(store->fault().value_or(""), testing::HasSubstr("Read-only file system"));
  EXPECT_TRUE(store.holds(saved, kMiB));
  EXPECT_TRUE(store.holds(unsaved, 1000));
  EXPECT_FALSE(store->close());
  EXPECT_THAT(Driver(scratch.path()).records(), testing::ElementsAre(testing::Key(saved)));
}

TEST_F(StoreWriteFailure, ADiskThatHangsBoundsTheQueueIsReportedAndLosesNothing) {
  const InodeNumber before = store.add(8 * kMiB);
  ASSERT_TRUE(store.sync());
  set_hanging(true);
  const InodeNumber during = store.add(1000);

  EXPECT_LT(put_while_there_is_room(), 12 * kMiB);
  EXPECT_TRUE(test::eventually([&] { return store->room(Change::kMetadata) == Room::kHung; }));
  EXPECT_EQ(store->room(Change::kContents), Room::kHung);
  EXPECT_THAT(store->fault().value_or(""), testing::HasSubstr("hangs"));
  EXPECT_TRUE(store.holds(before, 8 * kMiB));
  EXPECT_TRUE(store.holds(during, 1000));

  set_hanging(false);
  EXPECT_TRUE(store.sync());
  EXPECT_EQ(store->fault(), std::nullopt);
  EXPECT_TRUE(store.make_room());
  EXPECT_TRUE(store->close());
  EXPECT_TRUE(Driver(scratch.path()).holds(during, 1000));
}

TEST_F(StoreWriteFailure, NoInodeNumberIsGivenOutBeforeTheDiskKnowsOfIt) {
  set_hanging(true);
  std::uint64_t given = 0;
  for (; store->room(Change::kMetadata) == Room::kReady && given < 1 << 22; ++given) {
    store->new_inode();
  }
  EXPECT_LE(given, 1U << 20);
  set_hanging(false);
  EXPECT_TRUE(store.make_room());
}

TEST_F(StoreWriteFailure, ALackOfDescriptorsIsWaitedOut) {
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{0, usual.rlim_max};
  const InodeNumber inode = store.add(kMiB);
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  store->commit();
  const bool reported = test::eventually(
      [&] { return store->fault().value_or("").find("Too many open files") != std::string::npos; });
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_TRUE(reported);
  EXPECT_TRUE(store->close());
  EXPECT_TRUE(Driver(scratch.path()).holds(inode, kMiB));
}

}  // namespace
}  // namespace lrufs::store
