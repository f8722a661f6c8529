#include "tests/commands/outcomes.h"
#include "tests/support/files.h"

namespace lrufs::test {
namespace {

// Has the set-up install a package on a mock system whose apt offers that release of RocksDB.
Outcome install_where_rocksdb_is(const std::string& version) {
  const Scratch programs;
  const std::map<std::string, std::string> scripts{{"apt-cache", "echo 'Version: " + version + "'"},
                                                   {"apt-get", "echo \"apt-get $*\" >&2"},
                                                   {"dpkg-query", ""},
                                                   {"sudo", "exec \"$@\""}};
  for (const auto& [name, script] : scripts) {
    put(programs / name, "#!/bin/sh\n" + script + '\n');
    std::filesystem::permissions(programs / name, std::filesystem::perms::owner_all);
  }
  return shell("PATH=$PWD:$PATH; source " LRUFS_SOURCE
               "/scripts/lib/setup.sh; install_packages librocksdb-dev",
               {.folder = programs.path()});
}

TEST(SetUp, SaysThatASystemIsTooOldAndInstallsNothing) {
  if (!have_program("dpkg")) GTEST_SKIP() << "only Debian and Ubuntu have dpkg";
  const Outcome old = install_where_rocksdb_is("6.11.4-3");
  EXPECT_EQ(old.status, 1);
  EXPECT_THAT(old.err, testing::HasSubstr("too old"));
  EXPECT_THAT(old.err, testing::Not(testing::HasSubstr("install --yes")));
  for (const char* version : {"7.8.3-2", "10.1.3-1"}) {
    EXPECT_THAT(install_where_rocksdb_is(version).err, testing::HasSubstr("install --yes"));
  }
}

}  // namespace
}  // namespace lrufs::test
