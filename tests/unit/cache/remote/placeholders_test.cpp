#include "tests/unit/cache/remote/remote_fixture.h"

namespace lrufs::cache {
namespace {

using PlaceholderTest = RemoteTest;

TEST_F(PlaceholderTest, ALookupMakesDirectoriesButNoEntry) {
  bucket.publish("a/b/c.obj", "value", 0755);
  share();
  const auto found = look_up("a/b/c.obj");
  ASSERT_TRUE(found);
  EXPECT_TRUE(found->is_remote);
  EXPECT_EQ(found->attributes.size, 5);
  EXPECT_EQ(found->attributes.mode, S_IFREG | 0755);
  EXPECT_EQ(total(), (policy::Usage{.inodes = 2}));
  EXPECT_EQ(downloads(), 0);
}

TEST_F(PlaceholderTest, ItLastsAsLongAsTheKernelKnowsIt) {
  bucket.publish("a.obj", "value");
  share();
  const InodeNumber number = look_up("a.obj").value().number;
  EXPECT_EQ(look_up("a.obj").value().number, number);
  cache->forget(number, 1);
  EXPECT_NE(parts().tree.find(number), nullptr);
  cache->forget(number, 1);
  EXPECT_EQ(parts().tree.find(number), nullptr);
  EXPECT_NE(look_up("a.obj").value().number, number);
}

TEST_F(PlaceholderTest, OpeningMakesItAnOrdinaryFileWithTheSameNumber) {
  bucket.publish("a.obj", "value");
  share();
  const InodeNumber number = look_up("a.obj").value().number;
  EXPECT_EQ(get("a.obj"), "value");
  EXPECT_EQ(InodeNumber{node("a.obj").number}, number);
  expect_sums_to_be_true();
  config.remote.reset();
  crash_and_reopen();
  EXPECT_EQ(get("a.obj"), "value");
}

TEST_F(PlaceholderTest, AReplacedObjectWithdrawsTheOldPlaceholder) {
  bucket.publish("a.obj", "old");
  share();
  const InodeNumber old = look_up("a.obj").value().number;
  bucket.publish("a.obj", "new");
  EXPECT_NE(look_up("a.obj").value().number, old);
  EXPECT_EQ(test::code_of(open_node(old, O_RDONLY)), ESTALE);
  EXPECT_EQ(get("a.obj"), "new");
}

TEST_F(PlaceholderTest, ALocalFileOutranksIt) {
  bucket.publish("a.obj", "value");
  share();
  const InodeNumber number = look_up("a.obj").value().number;
  ASSERT_TRUE(put("draft", 2));
  ASSERT_TRUE(rename("draft", "a.obj"));
  EXPECT_EQ(test::code_of(open_node(number, O_RDONLY)), ESTALE);
  EXPECT_EQ(get("a.obj"), "xx");
  EXPECT_EQ(downloads(), 0);
}

TEST_F(PlaceholderTest, ThereIsNoneForAFileOverTheEntryLimitOrItsQuota) {
  for (const char* path : {"q/large.obj", "large.obj"}) bucket.publish(path, std::string(11, 'v'));
  bucket.publish("huge.obj", std::string(21, 'v'));
  share({.max_entry_size = 20}, "quota q=10B");
  EXPECT_FALSE(look_up("huge.obj"));
  EXPECT_FALSE(look_up("q/large.obj"));
  EXPECT_TRUE(look_up("large.obj"));
}

}  // namespace
}  // namespace lrufs::cache
