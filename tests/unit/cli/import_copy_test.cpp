// These copy between plain folders, and change them between the plan and the copy.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/xattr.h>

#include "fs/cli/import/copier.h"
#include "fs/cli/import/plan.h"
#include "tests/support/files.h"

namespace lrufs::cli {
namespace {

class ImportCopying : public testing::Test {
 protected:
  Result<ImportPlan> try_plan(const ImportProgress& progress = go_on) {
    auto rules = policy::Rules::compile("", policy::DefaultRules::kOn, "/cache").value();
    return plan_import(root_, "", rules, progress);
  }

  Result<Imported> copy(const ImportPlan& plan, const ImportProgress& progress = go_on) {
    return copy_in(plan, root_, target_.path(), progress);
  }

  static Result<> go_on(const std::function<std::string()>& /*line*/) { return {}; }

  void replace_by_symlink(const test::Path& folder) {
    std::filesystem::remove_all(folder);
    std::filesystem::create_symlink(elsewhere_.path(), folder);
  }

  static std::string attribute_of(const test::Path& path, const char* name) {
    std::string value(100, '\0');
    const ssize_t size = ::getxattr(path.c_str(), name, value.data(), value.size());
    return size < 0 ? "(none)" : value.substr(0, size);
  }

  test::Scratch source_;
  test::Scratch target_;
  test::Scratch elsewhere_;
  Directory root_ = Directory::open_root(source_.path(), Directory::IfAbsent::kFail).value();
};

TEST_F(ImportCopying, ASymlinkThatReplacesASourceFolderIsNotListed) {
  test::put(source_ / "d/x", "mine");
  const auto plan = try_plan([&](const auto&) {
    replace_by_symlink(source_ / "d");
    return Result<>();
  });
  ASSERT_FALSE(plan);
  EXPECT_THAT(plan.error().message, testing::HasSubstr("cannot read " + (source_ / "d").string()));
}

TEST_F(ImportCopying, ASymlinkThatReplacesASourceFolderIsNotRead) {
  for (const test::Path& folder : {source_ / "d", elsewhere_.path()}) {
    test::put(folder / "sub/x", folder.string());
    std::filesystem::create_symlink(folder, folder / "link");
  }
  const ImportPlan plan = try_plan().value();
  replace_by_symlink(source_ / "d");
  EXPECT_EQ(copy(plan).value().vanished, 2U);
  EXPECT_EQ(test::files(target_.path()), test::Names{});
}

TEST_F(ImportCopying, AFileWhoseTypeOrModeHasChangedIsLeftOut) {
  for (const char* name : {"now-fifo", "now-private", "same"}) test::put(source_ / name, "1");
  const ImportPlan plan = try_plan().value();
  std::filesystem::remove(source_ / "now-fifo");
  ASSERT_EQ(::mkfifo((source_ / "now-fifo").c_str(), 0644), 0);
  ASSERT_EQ(::chmod((source_ / "now-private").c_str(), 0400), 0);
  EXPECT_EQ(copy(plan).value().vanished, 2U);
  EXPECT_EQ(test::files(target_.path()), test::Names{"same"});
}

TEST_F(ImportCopying, ASymlinkThatReplacesATargetFolderIsNeitherFilledNorChanged) {
  test::put(source_ / "d/x", "1");
  ASSERT_EQ(::chmod((source_ / "d").c_str(), 0777), 0);
  const mode_t mode = test::status_of(elsewhere_.path()).st_mode;
  const auto copied = copy(try_plan().value(), [&](const auto&) {
    if (test::present(target_ / "d")) replace_by_symlink(target_ / "d");
    return Result<>();
  });
  EXPECT_FALSE(copied);
  EXPECT_EQ(test::list(elsewhere_.path()), test::Names{});
  EXPECT_EQ(test::status_of(elsewhere_.path()).st_mode, mode);
}

TEST_F(ImportCopying, ASymlinksTargetKeepsItsTimes) {
  test::put(elsewhere_ / "x", "1");
  std::filesystem::create_symlink(elsewhere_ / "x", source_ / "link");
  const std::array<timespec, 2> times{{{7, 0}, {7, 0}}};
  ASSERT_EQ(::utimensat(AT_FDCWD, (source_ / "link").c_str(), times.data(), AT_SYMLINK_NOFOLLOW),
            0);
  ASSERT_TRUE(copy(try_plan().value()));
  EXPECT_EQ(test::status_of(target_ / "link").st_mtime, 7);
  EXPECT_NE(test::status_of(elsewhere_ / "x").st_mtime, 7);
}

TEST_F(ImportCopying, HolesStayHoles) {
  for (const char* name : {"sparse", "only-a-hole"}) {
    ASSERT_EQ(
        ::ftruncate(test::open_file(source_ / name, O_WRONLY | O_CREAT).get(), 12 * test::kMiB), 0);
  }
  for (const std::uint64_t offset : {3 * test::kMiB + 5, 8 * test::kMiB}) {
    ASSERT_EQ(test::write_at(test::open_file(source_ / "sparse", O_WRONLY), offset, "data"), 0);
  }
  ASSERT_TRUE(copy(try_plan().value()));
  for (const char* name : {"sparse", "only-a-hole"}) {
    EXPECT_TRUE(test::get(target_ / name) == test::get(source_ / name)) << name;
  }
  EXPECT_LT(test::disk_use(target_.path()), test::kMiB);
}

TEST_F(ImportCopying, UserAttributesOfFilesAndFoldersAreCopied) {
  test::put(source_ / "d/x", "1");
  const std::string binary("a\0b", 3);
  if (::setxattr((source_ / "d").c_str(), "user.empty", "", 0, 0) != 0 && errno == ENOTSUP) {
    GTEST_SKIP() << "the filesystem of the temporary folder has no extended attributes";
  }
  ASSERT_EQ(::setxattr((source_ / "d/x").c_str(), "user.one", binary.data(), binary.size(), 0), 0);
  ASSERT_EQ(::setxattr((source_ / "d/x").c_str(), "user.two", "2", 1, 0), 0);
  ASSERT_EQ(::chmod((source_ / "d/x").c_str(), 0444), 0);
  EXPECT_EQ(copy(try_plan().value()).value().without_xattrs, 0U);
  EXPECT_EQ(attribute_of(target_ / "d", "user.empty"), "");
  EXPECT_EQ(attribute_of(target_ / "d/x", "user.one"), binary);
  EXPECT_EQ(attribute_of(target_ / "d/x", "user.two"), "2");
}

TEST_F(ImportCopying, AFileOfAWholeFolderIsWrittenThereOverTheDraftOfAKilledImport) {
  test::put(source_ / "sdk/lib/a", "all");
  test::put(target_ / "sdk/lib/.tmpimport", "part");
  test::Names drafts;
  ASSERT_TRUE(copy(try_plan().value(), [&](const auto&) {
    drafts = test::files(target_.path());
    return Result<>();
  }));
  EXPECT_EQ(drafts, test::Names{"sdk/lib/.tmpimport"});
  EXPECT_EQ(test::files(target_.path()), test::Names{"sdk/lib/a"});
  EXPECT_EQ(test::get(target_ / "sdk/lib/a"), "all");
}

TEST_F(ImportCopying, AnInterruptionAtAnyStepLeavesNoPartOfAWholeFolder) {
  for (const char* name : {"one/a", "two/a", "one/sub/b", "two/sub/b"})
    test::put(source_ / name, "1");
  const ImportPlan plan = try_plan().value();
  for (int steps = 0;; ++steps) {
    int left = steps;
    const auto copied =
        copy(plan, [&](const auto&) { return left-- > 0 ? Result<>() : fail(EINTR); });
    for (const std::string& name : test::list(target_.path())) {
      EXPECT_EQ(test::files(target_ / name), (test::Names{"a", "sub/b"})) << steps;
    }
    if (copied) break;
  }
  EXPECT_EQ(test::list(target_.path()), (test::Names{"one", "two"}));
}

}  // namespace
}  // namespace lrufs::cli
