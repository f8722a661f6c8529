#include "fs/control/mount_table.h"

#include <gtest/gtest.h>
#include <sys/sysmacros.h>

#include "tests/support/scratch.h"

namespace lrufs::control {
namespace {

constexpr std::string_view kRootLine = "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n";

std::string cache_line(int id, int parent, const std::string& root, const std::string& point) {
  return std::to_string(id) + " " + std::to_string(parent) + " 0:50 " + root + " " + point +
         " rw - fuse.lrufs /store rw,user_id=1000,group_id=100\n";
}

Result<Location> locate_in(const std::string& mountinfo, const std::filesystem::path& path) {
  return MountTable(parse_mounts(mountinfo)).locate(path);
}

// The path within its cache, or "(none)".
std::string place_of(const std::string& below_root, const std::filesystem::path& path) {
  const Location location = locate_in(std::string(kRootLine) + below_root, path).value();
  return location.mount ? location.in_cache() : "(none)";
}

TEST(Mounts, OddNamesStayAsTheyAre) {
  const std::vector<Mount> mounts = parse_mounts(
      "2 1 0:50 /a\\134b /no\\040(deleted) rw - fuse.lrufs /s=\"\\043,x rw,user_id=4294967294\n"
      "not a mount\n"
      "3 1 0:9 / /no rw - tmpfs  rw\n");
  ASSERT_EQ(mounts.size(), 2U);
  EXPECT_EQ(mounts[0].root, "/a\\b");
  EXPECT_EQ(mounts[0].point, "/no (deleted)");
  EXPECT_EQ(mounts[0].source, "/s=\"#,x");
  EXPECT_EQ(mounts[0].owner, 4294967294U);
  EXPECT_EQ(mounts[1].source, "");
}

TEST(MountTable, FindsThePathWithinACache) {
  const std::string table = cache_line(2, 1, "/", "/no/a\\040b\\012");
  EXPECT_EQ(place_of(table, "/no/a b\n/"), "");
  EXPECT_EQ(place_of(table, "/no//a b\n/./x/../y/z"), "y/z");
  EXPECT_EQ(place_of(table, "/no/a b\n/.."), "(none)");
  EXPECT_EQ(place_of(table, "/no/a b\nc"), "(none)");
}

TEST(MountTable, FollowsABindMountOfAFolder) {
  EXPECT_EQ(place_of(cache_line(2, 1, "/pip", "/no/bound"), "/no/bound/x"), "pip/x");
  EXPECT_EQ(place_of(cache_line(2, 1, "/pip", "/no/bound"), "/no/bound"), "pip");
}

TEST(MountTable, APathIsReadOnlyUnlessAWritableMountShowsIt) {
  const MountTable table(parse_mounts(std::string(kRootLine) +
                                      cache_line(2, 1, "/pip", "/no/bound") +
                                      "3 1 0:50 / /no/cache ro - fuse.lrufs /store rw\n"));
  EXPECT_EQ(table.is_read_only(makedev(0, 50), ""), true);
  EXPECT_EQ(table.is_read_only(makedev(0, 50), "pipx"), true);
  EXPECT_EQ(table.is_read_only(makedev(0, 50), "pip"), false);
  EXPECT_EQ(table.is_read_only(makedev(0, 50), "pip/x"), false);
  EXPECT_EQ(table.is_read_only(makedev(8, 1), ""), false);
  EXPECT_EQ(table.is_read_only(makedev(0, 51), ""), std::nullopt);
}

TEST(MountTable, DoesNotSeeThroughOtherMounts) {
  const std::string cache = cache_line(2, 1, "/", "/no/cache");
  EXPECT_EQ(place_of(cache + "3 2 0:9 / /no/cache rw - tmpfs t rw\n", "/no/cache"), "(none)");
  EXPECT_EQ(place_of(cache + "3 1 0:9 / /no rw - tmpfs t rw\n", "/no/cache"), "(none)");
  EXPECT_EQ(place_of(cache + "3 2 0:9 / /no/cache/t rw - tmpfs t rw\n", "/no/cache/t/x"), "(none)");
}

TEST(MountTable, WorksInAChrootWhoseRootIsNotListed) {
  const Location location = locate_in(cache_line(7, 3, "/", "/no"), "/no/x").value();
  ASSERT_TRUE(location.mount);
  EXPECT_EQ(location.mount->owner, 1000U);
  EXPECT_EQ(location.mount->group, 100U);
}

TEST(MountTable, KnowsAReadOnlyMountAndAReadOnlyFilesystem) {
  const auto is_read_only = [](const std::string& mount, const std::string& filesystem) {
    const std::string line = "2 1 0:50 / /no " + mount + " - fuse.lrufs /s " + filesystem + "\n";
    return locate_in(line, "/no").value().mount->read_only;
  };
  EXPECT_FALSE(is_read_only("rw,nosuid", "rw,user_id=0"));
  EXPECT_TRUE(is_read_only("ro,nosuid", "rw,user_id=0"));
  EXPECT_TRUE(is_read_only("rw,nosuid", "ro,user_id=0"));
}

TEST(MountTable, FollowsSymlinksUpToACacheAndNoLoop) {
  const test::Scratch scratch;
  std::filesystem::create_symlink("/no/cache/pip", scratch / "far");
  std::filesystem::create_symlink("far", scratch / "near");
  std::filesystem::create_symlink("loop", scratch / "loop");
  EXPECT_EQ(place_of(cache_line(2, 1, "/", "/no/cache"), scratch / "near/../go"), "go");
  EXPECT_EQ(locate_in("", scratch / "loop").error().code, ELOOP);
}

TEST(Mounts, PathIsWithinAFolderThatShowsItThroughAnyVisibleBindMount) {
  const std::vector<Mount> mounts = parse_mounts(std::string(kRootLine) +
                                                 "2 1 8:1 /stores /data/alias rw - ext4 sda1 rw\n"
                                                 "3 1 8:1 /stores /hid/alias rw - ext4 sda1 rw\n"
                                                 "4 1 0:9 / /hid rw - tmpfs cover rw\n");
  for (const char* folder : {"/stores", "/data/alias", "/data"}) {
    EXPECT_TRUE(is_within("/stores/one", folder, mounts)) << folder;
  }
  for (const char* folder : {"/data/alias/two", "/data/other", "/hid/alias", "/hid"}) {
    EXPECT_FALSE(is_within("/stores/one", folder, mounts)) << folder;
  }
}

}  // namespace
}  // namespace lrufs::control
