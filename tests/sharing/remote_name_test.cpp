#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "tests/sharing/fleet.h"

namespace lrufs::test {
namespace {

// File calls on a name that only the bucket has.
class RemoteName : public Fleet {
 protected:
  void SetUp() override {
    Fleet::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    publish("d/a.obj", "value");
    mount_ = &watched_machine();
    path_ = *mount_ / "d/a.obj";
  }

  Mount* mount_ = nullptr;
  Path path_;
};

TEST_F(RemoteName, ExistsForExclusiveCreation) {
  EXPECT_EQ(try_open(path_, O_WRONLY | O_CREAT | O_EXCL), EEXIST);
  EXPECT_EQ(downloads(), 0);
}

TEST_F(RemoteName, IsOverwrittenWithoutADownload) {
  put(path_, "new");
  EXPECT_EQ(get(path_), "new");
  EXPECT_EQ(mount_->stat("size"), 3);
  EXPECT_TRUE(eventually([&] { return published("d/a.obj") == "new"; }));
  EXPECT_EQ(downloads(), 0);
}

TEST_F(RemoteName, IsReplacedByARenameWithoutADownload) {
  mount_->put("d/tmp", "new");
  EXPECT_EQ(error_of(::renameat2(AT_FDCWD, (*mount_ / "d/tmp").c_str(), AT_FDCWD, path_.c_str(),
                                 RENAME_NOREPLACE)),
            EEXIST);
  ASSERT_EQ(::rename((*mount_ / "d/tmp").c_str(), path_.c_str()), 0);
  EXPECT_EQ(get(path_), "new");
  EXPECT_EQ(mount_->files(), Names{"d/a.obj"});
  EXPECT_EQ(downloads(), 0);
}

TEST_F(RemoteName, KeepsItsValueWhenOpenedToEdit) {
  EXPECT_EQ(write_all(open_file(path_, O_WRONLY | O_CREAT | O_APPEND), "!"), 0);
  EXPECT_EQ(get(path_), "value!");
}

TEST_F(RemoteName, IsTruncatedByPath) {
  ASSERT_EQ(::truncate(path_.c_str(), 3), 0);
  EXPECT_EQ(get(path_), "val");
}

TEST_F(RemoteName, IsRenamedWithItsValue) {
  ASSERT_EQ(::rename(path_.c_str(), (*mount_ / "b").c_str()), 0);
  EXPECT_EQ(mount_->get("b"), "value");
  EXPECT_EQ(mount_->files(), Names{"b"});
}

TEST_F(RemoteName, IsExchangedWithItsValue) {
  mount_->put("b", "local");
  ASSERT_EQ(
      ::renameat2(AT_FDCWD, (*mount_ / "b").c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE), 0);
  EXPECT_EQ(mount_->get("b"), "value");
  EXPECT_EQ(get(path_), "local");
}

TEST_F(RemoteName, IsLinkedWithItsValue) {
  ASSERT_EQ(::link(path_.c_str(), (*mount_ / "b").c_str()), 0);
  EXPECT_EQ(mount_->get("b"), "value");
  EXPECT_EQ(status_of(path_).st_nlink, 2);
}

// Bazel touches a file to learn that it is there, and then counts on reading it.
TEST_F(RemoteName, IsFetchedByTouchingIt) {
  const std::array<timeval, 2> times{{{1000, 0}, {2000, 0}}};
  ASSERT_EQ(::utimes(path_.c_str(), times.data()), 0);
  EXPECT_EQ(mount_->files(), Names{"d/a.obj"});
  EXPECT_EQ(status_of(path_).st_mtime, 2000);
  EXPECT_EQ(get(path_), "value");
}

TEST_F(RemoteName, DoesNotKeepItsDirectoryFromBeingRemoved) {
  ASSERT_TRUE(present(path_));
  EXPECT_EQ(::rmdir((*mount_ / "d").c_str()), 0);
  EXPECT_FALSE(present(path_));
}

TEST_F(RemoteName, DoesNotMoveWithItsDirectory) {
  publish("e/a.obj", "other");
  ASSERT_TRUE(present(path_));
  ASSERT_TRUE(mount_->shell("rm -rf e && mv d e").ok());
  EXPECT_NE(mount_->get("e/a.obj"), "value");
}

}  // namespace
}  // namespace lrufs::test
