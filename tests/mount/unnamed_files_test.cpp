// Files that are made with O_TMPFILE, and get their name once they are whole.

#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

class UnnamedFile : public testing::Test {
 protected:
  void SetUp() override {
    file_ = Descriptor(::open(cache_.root().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0640));
    if (!file_ && errno == EOPNOTSUPP) GTEST_SKIP() << "FUSE has O_TMPFILE from Linux 6.1";
    ASSERT_TRUE(file_);
  }

  [[nodiscard]] int name_it(const Path& name) const {
    const std::string self = "/proc/self/fd/" + std::to_string(file_.get());
    return error_of(
        ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, (cache_ / name).c_str(), AT_SYMLINK_FOLLOW));
  }

  Mount cache_{{"--max-size", "8B"}};
  Descriptor file_;
};

TEST_F(UnnamedFile, BecomesAnEntryWhenItIsLinkedAndEvictsAtItsClose) {
  cache_.put("old", "1234");
  ASSERT_EQ(write_all(file_, "whole"), 0);
  EXPECT_EQ(cache_.files(), Names{"old"});
  EXPECT_EQ(name_it("old"), EEXIST);
  ASSERT_EQ(name_it("value"), 0);
  ASSERT_EQ(close_file(file_), 0);
  EXPECT_EQ(cache_.files(), Names{"value"});
  cache_.remount();
  EXPECT_EQ(cache_.get("value"), "whole");
  EXPECT_EQ(status_of(cache_ / "value").st_mode & 0777U, 0640U);
}

TEST_F(UnnamedFile, ThatIsNeverLinkedEvictsNothing) {
  cache_.put("old", "1234");
  ASSERT_EQ(write_all(file_, "scratch"), 0);
  ASSERT_EQ(close_file(file_), 0);
  EXPECT_EQ(cache_.files(), Names{"old"});
  EXPECT_EQ(cache_.stat("size"), 4U);
}

TEST_F(UnnamedFile, ThatWasRejectedCannotBeLinked) {
  ASSERT_EQ(write_all(file_, "half"), 0);
  EXPECT_EQ(write_all(file_, "too much"), EFBIG);
  EXPECT_EQ(name_it("value"), ENOENT);
  EXPECT_EQ(cache_.files(), Names{});
}

}  // namespace
}  // namespace lrufs::test
