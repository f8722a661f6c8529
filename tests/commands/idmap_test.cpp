// A pod with a user namespace of its own gets its volumes as idmapped mounts.

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

constexpr uid_t kPodsRoot = 100'000;

// A detached mount of `folder`, where the files of root belong to kPodsRoot.
Descriptor mount_for_pod(const Path& folder) {
  constexpr int kOpenTree = 428;
  constexpr int kMountSetattr = 442;
  constexpr std::uint64_t kIdmap = 0x100000;
  const Process pod = Process::spawn({"unshare", "--user", "sh", "-c", "echo; exec sleep 60"});
  EXPECT_TRUE(eventually([&] { return !pod.out().empty(); }));
  const Path process = "/proc/" + std::to_string(pod.pid());
  for (const char* map : {"uid_map", "gid_map"}) {
    std::ofstream(process / map) << "0 " << kPodsRoot << " 65536\n";
  }
  const Descriptor users = open_file(process / "ns/user", O_RDONLY);
  Descriptor tree(static_cast<int>(::syscall(kOpenTree, AT_FDCWD, folder.c_str(), /*clone*/ 1)));
  std::array<std::uint64_t, 4> wanted{kIdmap, 0, 0, static_cast<std::uint64_t>(users.get())};
  EXPECT_EQ(
      error_of(::syscall(kMountSetattr, tree.get(), "", AT_EMPTY_PATH, &wanted, sizeof wanted)), 0);
  return tree;
}

TEST(Idmap, APodsUsersMakeAndOwnFilesUnderTheirOwnNumbers) {
  if (::geteuid() != 0 || !kernel_is_at_least("6.12")) GTEST_SKIP() << "needs root and Linux 6.12";
  const Mount cache({"-o", "allow_other"});
  const Descriptor tree = mount_for_pod(cache.root());
  const auto in_pod = [&] {
    if (::setgid(kPodsRoot + 5) != 0 || ::setuid(kPodsRoot + 7) != 0) return errno;
    const Descriptor file(::openat(tree.get(), "open/file", O_CREAT | O_WRONLY, 0600));
    return file ? write_all(file, "1") : errno;
  };
  ASSERT_TRUE(cache.shell("chmod 755 .; mkdir -m 777 open").ok());
  ASSERT_EQ(Process::fork(in_pod, Inherit::kDescriptors).wait().status, 0);
  EXPECT_EQ(status_of(cache / "open/file").st_uid, 7U);
  EXPECT_EQ(status_of(cache / "open/file").st_gid, 5U);
  EXPECT_EQ(cache.get("open/file"), "1");
}

TEST(Idmap, RootIsStillKnownWhereRequestsNameNoUser) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can become other users";
  const Mount cache({"-o", "allow_other"});
  ASSERT_TRUE(cache.shell("chmod 711 .; mkdir hidden; : >run; chmod 4777 run; : >run").ok());
  EXPECT_THAT(*cache.get(".lrufs/stats"), testing::HasSubstr("hidden"));
  EXPECT_EQ(status_of(cache / "run").st_mode & ALLPERMS, 04777U);
  ASSERT_TRUE(
      cache.shell("setpriv --reuid 65531 --regid 65531 --clear-groups sh -c ': >run'").ok());
  EXPECT_EQ(status_of(cache / "run").st_mode & ALLPERMS, 0777U);
}

}  // namespace
}  // namespace lrufs::test
