// Owners, modes, times and inode numbers, who has access, and the .lrufs folder.

#include <grp.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

constexpr uid_t kNobody = 65534;

TEST(Attributes, ModeNanosecondTimesAndInodeNumberLast) {
  Mount cache;
  const Outcome made = cache.shell(
      "mkdir d && echo >f && ln -s f l && mkfifo p && chmod 1750 d && chmod 4711 f && "
      "touch -h -m -d @1000000000.123456789 * && touch -h -a -d @-5.000000001 *");
  ASSERT_TRUE(made.ok()) << made;
  const std::string show = "stat -c '%n %i %f %h %u %g %.9X %.9Y %.9Z' *";
  const std::string before = cache.shell(show).out;
  cache.remount();
  EXPECT_EQ(cache.shell(show).out, before);
  EXPECT_EQ(status_of(cache / "f").st_mode, S_IFREG | 04711U);
  EXPECT_EQ(status_of(cache / "f").st_mtim.tv_nsec, 123'456'789);
}

TEST(Attributes, InodeNumberOfAnEvictedFileIsNotGivenAgain) {
  Mount cache({"--max-entries", "1"});
  std::set<ino_t> numbers;
  for (const char* name : {"a", "b", "c"}) {
    put_each(cache, {name});
    numbers.insert(status_of(cache / name).st_ino);
    cache.remount();
  }
  EXPECT_EQ(numbers.size(), 3U);
}

TEST(Attributes, ChangesMoveTheModificationTime) {
  const Mount cache;
  for (const std::string change : {"echo >>d/f", "truncate -s 9 d/f", ": >d/f"}) {
    EXPECT_TRUE(cache.shell("mkdir -p d && echo >d/f && touch -d @1 d/f && " + change).ok());
    EXPECT_GT(status_of(cache / "d/f").st_mtime, 1) << change;
  }
  for (const std::string change : {"touch d/new", "mv d/new d/old", "rm d/old", "mkdir d/sub"}) {
    EXPECT_TRUE(cache.shell("touch -d @1 d && " + change).ok());
    EXPECT_GT(status_of(cache / "d").st_mtime, 1) << change;
  }
}

TEST(Attributes, TimeSetBeforeCloseStays) {
  Mount cache;
  ASSERT_TRUE(cache.shell("echo >../source && touch -d @1234 ../source && cp -p ../source f").ok());
  cache.remount();
  EXPECT_EQ(status_of(cache / "f").st_mtime, 1234);
}

// Asking for it, as `stat` and every Rust program do, makes newer kernels send another request.
TEST(Attributes, BirthTimeIsUnknownButMayBeAskedFor) {
  const Mount cache;
  put_each(cache, {"a"}, 3);
  EXPECT_EQ(cache.shell("stat -c '%s %w' a").out, "3 -\n");
}

TEST(Attributes, ExtendedOnesAreNotSupported) {
  const Mount cache;
  put_each(cache, {"a"});
  EXPECT_EQ(error_of(::setxattr((cache / "a").c_str(), "user.key", "v", 1, 0)), ENOTSUP);
  EXPECT_EQ(error_of(::getxattr((cache / "a").c_str(), "user.key", nullptr, 0)), ENOTSUP);
}

TEST(Attributes, StoreIsPrivate) {
  const Mount cache;
  EXPECT_EQ(status_of(cache.store()).st_mode & 07777, 0700U);
}

class AsRoot : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  }

  static int as_nobody(const std::function<int()>& body) {
    return Process::fork([&] {
             const bool dropped =
                 ::setgroups(0, nullptr) == 0 && ::setgid(kNobody) == 0 && ::setuid(kNobody) == 0;
             return dropped ? body() : 255;
           })
        .wait()
        .status;
  }
};

TEST_F(AsRoot, OwnersAndDeviceNumbersLast) {
  Mount cache;
  ASSERT_TRUE(cache.shell("mknod device c 300 70000 && chown 12:34 device").ok());
  cache.remount();
  const struct stat device = status_of(cache / "device");
  EXPECT_TRUE(S_ISCHR(device.st_mode));
  EXPECT_EQ(device.st_rdev, makedev(300, 70000));
  EXPECT_EQ(device.st_uid, 12U);
  EXPECT_EQ(device.st_gid, 34U);
}

TEST_F(AsRoot, OtherUsersHaveNoAccessByDefault) {
  const Mount cache;
  put_each(cache, {"public"});
  EXPECT_EQ(as_nobody([&] { return try_open(cache / "public", O_RDONLY); }), EACCES);
}

TEST_F(AsRoot, AllowOtherEnforcesPermissions) {
  const Mount cache({"-o", "allow_other"});
  ASSERT_TRUE(cache
                  .shell("chmod 755 . && touch public private && chmod 644 public && "
                         "chmod 600 private && mkdir -m 1777 shared")
                  .ok());
  EXPECT_EQ(as_nobody([&] { return try_open(cache / "public", O_RDONLY); }), 0);
  EXPECT_EQ(as_nobody([&] { return try_open(cache / "public", O_WRONLY); }), EACCES);
  EXPECT_EQ(as_nobody([&] { return try_open(cache / "private", O_RDONLY); }), EACCES);
  EXPECT_EQ(as_nobody([&] { return erase(cache / "public"); }), EACCES);
  EXPECT_EQ(as_nobody([&] { return cache.try_put("shared/theirs", "x"); }), 0);
  EXPECT_EQ(status_of(cache / "shared/theirs").st_uid, kNobody);
}

TEST_F(AsRoot, OtherUsersCanReadTheStatsButNotTheEntries) {
  const Mount cache({"-o", "allow_other"});
  ASSERT_TRUE(cache.shell("chmod 755 .").ok());
  EXPECT_EQ(as_nobody([&] { return try_open(cache / ".lrufs/stats.json", O_RDONLY); }), 0);
  EXPECT_EQ(as_nobody([&] { return try_open(cache / ".lrufs/entries", O_RDONLY); }), EACCES);
}

TEST_F(AsRoot, SetgidDirectoryPassesItsGroupOn) {
  const Mount cache;
  ASSERT_TRUE(
      cache.shell("mkdir d && chgrp 34 d && chmod 2755 d && mkdir d/sub && echo >d/f").ok());
  EXPECT_EQ(cache.shell("stat -c %g d/f d/sub").out, "34\n34\n");
  EXPECT_NE(status_of(cache / "d/sub").st_mode & S_ISGID, 0U);
}

TEST_F(AsRoot, WriteByAnotherUserClearsSetuid) {
  const Mount cache({"-o", "allow_other"});
  for (const int flags : {O_WRONLY, O_RDWR, O_WRONLY | O_TRUNC}) {
    ASSERT_TRUE(cache.shell("chmod 755 . && : >program && chmod 6777 program").ok());
    EXPECT_EQ(as_nobody([&] { return write_all(open_file(cache / "program", flags), "x"); }), 0);
    EXPECT_EQ(status_of(cache / "program").st_mode & 07777, 0777U) << flags;
  }
}

TEST_F(AsRoot, EachOtherChangeOfBytesByAnotherUserClearsSetuid) {
  const Mount cache({"-o", "allow_other"});
  const Path program = cache / "program";
  const std::vector<std::function<int()>> changes{
      [&] { return error_of(::truncate(program.c_str(), 5)); },
      [&] { return error_of(::ftruncate(open_file(program, O_WRONLY).get(), 5)); },
      [&] { return error_of(::fallocate(open_file(program, O_WRONLY).get(), 0, 0, 5)); },
      [&] { return write_all(open_file(program, O_WRONLY | O_DIRECT), "x"); }};
  for (const std::function<int()>& change : changes) {
    ASSERT_TRUE(cache.shell("chmod 755 . && : >program && chmod 6777 program").ok());
    EXPECT_EQ(change(), 0);
    EXPECT_EQ(status_of(program).st_mode & 07777, 06777U) << "root's change has cleared it";
    EXPECT_EQ(as_nobody(change), 0);
    EXPECT_EQ(status_of(program).st_mode & 07777, 0777U);
  }
}

TEST_F(AsRoot, ChownClearsSetuidOfAFileButNotOfAFolder) {
  const Mount cache;
  for (const std::string owner : {"34", ":"}) {
    ASSERT_TRUE(
        cache.shell("mkdir -p folder && : >file && chmod 6755 * && chown " + owner + " *").ok());
    EXPECT_EQ(cache.shell("stat -c %a folder file").out, "6755\n755\n") << owner;
  }
}

TEST_F(AsRoot, StrangerClearsNoSetuidByAChownOfNothing) {
  const Mount cache({"-o", "allow_other"});
  ASSERT_TRUE(cache.shell("chmod 755 . && : >program && chmod 6755 program").ok());
  const Descriptor writer = open_file(cache / "program", O_WRONLY);
  as_nobody([&] { return error_of(::chown((cache / "program").c_str(), ~0U, ~0U)); });
  EXPECT_EQ(status_of(cache / "program").st_mode & 07777, 06755U);
}

TEST(DotFolder, IsHiddenAndOnlyInTheRoot) {
  const Mount cache;
  cache.put("folder/.lrufs", "ordinary");
  EXPECT_EQ(list(cache.root()), Names{"folder"});
  EXPECT_EQ(cache.get("folder/.lrufs"), "ordinary");
  for (const char* name : {"stats", "stats.json", "entries", "rules", "metrics"}) {
    EXPECT_TRUE(list(cache / ".lrufs").contains(name)) << name;
    EXPECT_NE(cache.get(Path(".lrufs") / name).value_or(""), "") << name;
  }
}

TEST(DotFolder, CannotBeChanged) {
  const Mount cache;
  ASSERT_TRUE(cache.shell("mkdir folder && echo >file").ok());
  for (const char* change :
       {"echo >.lrufs/stats", "echo >.lrufs/new", "truncate -s 0 .lrufs/stats", "rm .lrufs/stats",
        "mkdir .lrufs/new", "rmdir .lrufs", "mv .lrufs other", "mv -T folder .lrufs",
        "mv file .lrufs/", "ln .lrufs/stats alias", "ln file .lrufs/", "ln -s x .lrufs/new",
        "chmod 777 .lrufs/entries", "mv .lrufs/stats ."}) {
    EXPECT_FALSE(cache.shell(change).ok()) << change;
  }
  EXPECT_EQ(list(cache.root()), (Names{"file", "folder"}));
  EXPECT_EQ(cache.stat("entries"), 1U);
}

TEST(DotFolder, FilesAreFreshAtEachOpenAndSteadyWithinOne) {
  const Mount cache;
  const Descriptor early = open_file(cache / ".lrufs/stats.json", O_RDONLY);
  const std::string start = read_at(early, 0, 10);
  put_each(cache, {"a"}, 123'456);
  EXPECT_EQ(cache.stat("size"), 123'456U);
  EXPECT_EQ(nlohmann::json::parse(start + read_at(early, 10, kMiB)).at("size"), 0);
}

TEST(DotFolder, EntriesListsEachOnOneLineInOrder) {
  const Mount cache;
  put_each(cache, {"line\nbreak\x1b"});
  put_fillers(cache, 3000, 0);
  const std::string text = cache.get(".lrufs/entries").value_or("");
  EXPECT_EQ(std::ranges::count(text, '\n'), 3002);
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
  EXPECT_LT(text.find("filler0\n"), text.find("filler2999\n"));
}

}  // namespace
}  // namespace lrufs::test
