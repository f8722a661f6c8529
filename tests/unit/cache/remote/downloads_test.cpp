#include "tests/unit/cache/remote/remote_fixture.h"

namespace lrufs::cache {
namespace {

using DownloadTest = RemoteTest;

TEST_F(DownloadTest, ReadersOfOneFileShareADownload) {
  bucket.publish("a.obj", "value");
  share();
  const InodeNumber number = look_up("a.obj").value().number;
  const auto first = start_open(number);
  const auto second = start_open(number);
  run_until([&] { return *first && *second; });
  EXPECT_TRUE(close(first->value().value()));
  EXPECT_TRUE(close(second->value().value()));
  EXPECT_EQ(downloads(), 1);
  EXPECT_EQ(remote_stats().hits, 1);
}

TEST_F(DownloadTest, OnlyAVerifiedValueEvicts) {
  const std::string value = test::value_of("a", 3 * test::kMiB);
  for (const char* path : {"damaged.obj", "whole.obj"}) bucket.publish(path, value);
  bucket.damage("damaged.obj");
  share({.max_size = 4 * test::kMiB});
  ASSERT_TRUE(put("local", 2 * test::kMiB));
  EXPECT_FALSE(get("damaged.obj"));
  EXPECT_EQ(order(), Paths{"local"});
  expect_sums_to_be_true();
  EXPECT_TRUE(get("whole.obj") == value);
  EXPECT_EQ(order(), Paths{"whole.obj"});
  expect_sums_to_be_true();
}

TEST_F(DownloadTest, OneThatBreaksOffLeavesNothing) {
  bucket.publish("a.obj", test::value_of("a", 3 * test::kMiB));
  bucket.meddle([](const test::Seen& request, test::Reply& reply) {
    if (request.is_download()) reply.cut_at = 2 * test::kMiB;
  });
  share();
  EXPECT_FALSE(get("a.obj"));
  EXPECT_EQ(total(), policy::Usage());
}

TEST_F(DownloadTest, OneThatCannotStartInTimeIsAMiss) {
  bucket.publish("slow.obj", test::value_of("slow", 4 * test::kMiB));
  bucket.publish("queued.obj", "value");
  bucket.meddle([](const test::Seen& request, test::Reply& reply) {
    if (request.is_download()) reply.slow_at = 0;
  });
  share({.max_size = 4 * test::kMiB});
  const auto slow = start_open(look_up("slow.obj").value().number);
  EXPECT_FALSE(get("queued.obj"));
  EXPECT_EQ(downloads(), 1);
  bucket.server().release();
  run_until([&] { return slow->has_value(); });
  EXPECT_TRUE(close(slow->value().value()));
}

TEST_F(DownloadTest, ClosingTheCacheAnswersThoseWhoWait) {
  bucket.publish("a.obj", "value");
  hold_downloads_of("a.obj");
  share();
  const auto reader = start_open(look_up("a.obj").value().number);
  reopen();
  EXPECT_EQ(test::code_of(reader->value()), EIO);
  EXPECT_EQ(total(), policy::Usage());
}

}  // namespace
}  // namespace lrufs::cache
