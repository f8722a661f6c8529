// Extended attributes, which need --xattr.

#include <sys/xattr.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

class Xattrs : public testing::Test {
 protected:
  Xattrs() { cache_.put("file", "1"); }

  [[nodiscard]] int set(const Path& path, const std::string& name, const std::string& value,
                        int flags = 0) const {
    return error_of(
        ::setxattr((cache_ / path).c_str(), name.c_str(), value.data(), value.size(), flags));
  }

  [[nodiscard]] std::optional<std::string> value(const Path& path, const std::string& name) const {
    std::string bytes(8 * kKiB, '\0');
    const ssize_t size =
        ::getxattr((cache_ / path).c_str(), name.c_str(), bytes.data(), bytes.size());
    if (size >= 0) return bytes.substr(0, static_cast<std::size_t>(size));
    EXPECT_EQ(errno, ENODATA);
    return std::nullopt;
  }

  Mount cache_{{"--xattr"}};
};

TEST_F(Xattrs, LastThroughRenamesRewritesAndRemountsWithoutTheFlag) {
  const std::string binary("a\0b", 3);
  make_folder(cache_ / "folder");
  ASSERT_EQ(set("file", "user.etag", binary), 0);
  ASSERT_EQ(set("folder", "user.empty", ""), 0);
  ASSERT_EQ(move(cache_ / "file", cache_ / "moved"), 0);
  cache_.put("moved", "2");
  cache_.remount();
  cache_.remount({"--xattr"});
  EXPECT_EQ(value("moved", "user.etag"), binary);
  EXPECT_EQ(value("folder", "user.empty"), "");
  EXPECT_EQ(value("moved", "user.other"), std::nullopt);
}

TEST_F(Xattrs, AreCreatedReplacedListedAndRemoved) {
  const Path path = cache_ / "file";
  EXPECT_EQ(set("file", "user.a", "1", XATTR_REPLACE), ENODATA);
  EXPECT_EQ(set("file", "user.a", "1", XATTR_CREATE), 0);
  EXPECT_EQ(set("file", "user.a", "2", XATTR_CREATE), EEXIST);
  EXPECT_EQ(set("file", "user.b", "22"), 0);
  EXPECT_EQ(error_of(::removexattr(path.c_str(), "user.a")), 0);
  EXPECT_EQ(error_of(::removexattr(path.c_str(), "user.a")), ENODATA);

  std::string names(7, 'x');
  EXPECT_EQ(::listxattr(path.c_str(), nullptr, 0), 7);
  EXPECT_EQ(error_of(::listxattr(path.c_str(), names.data(), 6)), ERANGE);
  EXPECT_EQ(::listxattr(path.c_str(), names.data(), names.size()), 7);
  EXPECT_EQ(names, std::string("user.b") + '\0');
}

TEST_F(Xattrs, TakeFourKibibytesAFileAndOnlyUserNames) {
  EXPECT_EQ(set("file", "user.a", std::string(4090, 'x')), 0);
  EXPECT_EQ(set("file", "user.b", ""), ENOSPC);
  EXPECT_EQ(value("file", "user.a"), std::string(4090, 'x'));
  EXPECT_NE(set("file", "trusted.a", "1"), 0);
}

TEST_F(Xattrs, AreNoUseAndDoNotPassToANewFileOfTheName) {
  cache_.put("later", "1");
  ASSERT_EQ(set("file", "user.a", "1"), 0);
  EXPECT_EQ(value("file", "user.a"), "1");
  EXPECT_EQ(cache_.order(), (Order{"file", "later"}));
  ASSERT_TRUE(cache_.command("clear").ok());
  cache_.put("file", "2");
  EXPECT_EQ(value("file", "user.a"), std::nullopt);
}

}  // namespace
}  // namespace lrufs::test
