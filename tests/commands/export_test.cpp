// `unmount --export`, the way back to a plain folder.

#include <unistd.h>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

constexpr const char* kDescribeTree = R"(
  find . ! -type d -printf '%p %y %m %U %n %s %T@ %l\n' -o -printf '%p %m %U %T@\n' | sort
  find . -type f -exec cksum {} + | sort; find . | sort | xargs -d '\n' getfattr -hd -m '^user|acl'
  true)";

TEST(Export, LeavesAllThatTheCacheHeldAndKeepsTheStore) {
  if (!have_program("setfacl") || !have_program("setfattr")) GTEST_SKIP() << "needs acl and attr";
  Mount cache({"--xattr"});
  ASSERT_TRUE(cache
                  .shell(R"(set -e
    deep=$(printf 'd/%.0s' {1..200}); mkdir -p $deep empty locked; echo 1 >$deep/a; ln $deep/a link
    echo 2 >locked/$'odd \xff'; chmod 555 locked; ln -s absent symlink; mkfifo fifo; chmod 4750 link
    truncate -s 100M sparse; echo 3 >>sparse; touch -d @5.000000007 sparse; chmod 710 .
    setfattr -n user.a -v 1 link; setfacl -m d:u:1:rx . empty; setfacl -m u:2:r fifo)")
                  .ok());
  const std::string before = cache.shell(kDescribeTree).out;
  EXPECT_THAT(cache.command("unmount", {"--export"}), Prints("  rm -rf " + cache.store().string()));
  EXPECT_FALSE(cache.mounted());
  EXPECT_EQ(cache.shell(kDescribeTree).out, before);
  EXPECT_LT(disk_use(cache.root()), 10 * kMiB);
  EXPECT_EQ(list(cache.scratch()), (Names{"mnt", "store"}));
  cache.mount({"--nonempty", "--xattr"});
  EXPECT_EQ(cache.shell(kDescribeTree).out, before);
}

TEST(Export, LosesNoFileThatTheMountHid) {
  Mount cache = Mount::prepare();
  cache.put("tool/hidden", "1");
  cache.put("both", "hidden");
  cache.mount({"--nonempty", "--memory"});
  cache.put("tool/cached", "2");
  cache.put("both", "cached");
  EXPECT_THAT(cache.command("unmount", {"--export"}), Prints("mnt.hidden-"));
  EXPECT_EQ(cache.shell("cat tool/hidden tool/cached both ../mnt.hidden-*/both").out,
            "12cachedhidden");
}

TEST(Export, FailsAndKeepsTheStoreIfTheCacheChangesAfterTheLastListing) {
  for (const std::string change : {"echo 2 >late", "echo 2 >>dir/a", "mv dir/a dir/b"}) {
    Mount cache;
    cache.put("dir/a", "1");
    // The command runs this to unmount, and then asks the daemon to stop, which unmounts.
    const Scratch tools;
    put(tools / "fusermount3", "#!/bin/sh\ncd \"$3\" && " + change + " && cksum dir/* >\"$0.out\"");
    std::filesystem::permissions(tools / "fusermount3", std::filesystem::perms::owner_all);
    Args command{"env", "PATH=" + tools.path().string() + ":/usr/bin:/bin"};
    if (::geteuid() == 0) command.insert(command.end(), {"setpriv", "--bounding-set=-sys_admin"});
    command.insert(command.end(), {lrufs_binary(), "unmount", cache.root(), "--export"});
    EXPECT_THAT(run(command), Refuses(1, "the store is whole")) << change;
    EXPECT_EQ(list(cache.scratch()), (Names{"mnt", "store"}));
    cache.mount({"--import"});
    EXPECT_EQ(cache.shell("cksum dir/*").out, get(tools / "fusermount3.out"));
    EXPECT_EQ(cache.has("late"), change.ends_with("late"));
  }
}

TEST(Export, IsRefusedIfTheMountHidesAttributesThatTheStoreHas) {
  if (!have_program("setfacl")) GTEST_SKIP() << "needs setfacl";
  for (const char* script : {"touch f; setfacl -m u:2001:rw f", "setfacl -m d:u:2001:rw ."}) {
    Mount cache({"--xattr"});
    ASSERT_TRUE(cache.shell(script).ok());
    cache.remount();
    EXPECT_THAT(cache.command("unmount", {"--export"}), Refuses(1, "mount with --xattr"));
    EXPECT_TRUE(cache.mounted());
  }
}

TEST(Export, DeletesAnUnfinishedCopyButNeverAFinishedOne) {
  Mount cache;
  put(cache.scratch() / "mnt.lrufs-export/only", "1");
  put(cache.scratch() / "mnt.lrufs-partial/half", "1");
  EXPECT_THAT(cache.command("unmount", {"--export"}), Refuses(1, "an earlier export"));
  std::filesystem::rename(cache.scratch() / "mnt.lrufs-export", cache.scratch() / "saved");
  EXPECT_THAT(cache.command("unmount", {"--export"}), Prints("Exported 0 files"));
  EXPECT_EQ(list(cache.scratch()), (Names{"mnt", "saved", "store"}));
  EXPECT_EQ(get(cache.scratch() / "saved/only"), "1");
}

TEST(Export, ALaterImportGoesByThePlainFolderUnlessTheStoreWasMountedSince) {
  Mount cache({"--max-size", "1M"});
  const auto export_and_run = [&](const std::string& script) {
    ASSERT_THAT(cache.command("unmount", {"--export"}), Prints("Exported"));
    ASSERT_TRUE(cache.shell(script).ok());
  };
  ASSERT_TRUE(cache.shell("mkdir pkg; touch pkg/v1 a b; chmod 555 pkg").ok());
  export_and_run("chmod 755 pkg; mv pkg/v1 pkg/v2");
  cache.mount({"--import"});
  EXPECT_EQ(cache.files(), (Names{"pkg/v2", "a", "b"}));
  export_and_run("rm a");
  cache.mount({"--import"});
  cache.remount({"--import"});
  EXPECT_EQ(cache.files(), (Names{"pkg/v2", "b"}));
  export_and_run("rm -r ./*");
  cache.mount({"--import"});
  EXPECT_EQ(cache.files(), Names{});
  EXPECT_EQ(cache.stat("max_size"), kMiB);

  export_and_run("true");
  cache.mount();
  cache.put("since", "1");
  cache.remount({"--import"});
  EXPECT_EQ(cache.files(), Names{"since"});
}

TEST(Export, OfABusyOrDeadMountChangesNothing) {
  Mount cache;
  cache.put("a", "1");
  Descriptor file = open_file(cache / "a", O_RDONLY);
  EXPECT_THAT(cache.command("unmount", {"--export"}), Refuses(1, "is busy"));
  file.reset();
  cache.crash();
  EXPECT_THAT(cache.command("unmount", {"--export"}), Refuses(1, "first run: lrufs mount"));
  EXPECT_EQ(list(cache.scratch()), (Names{"mnt", "store"}));
}

TEST(Export, IsRefusedIfTheFilesWouldNotFitAndHolesNeedNoRoom) {
  if (::geteuid() != 0) GTEST_SKIP() << "a small disk needs root";
  const Scratch folder;
  const std::string script = R"(
    mkdir disk; mount -t tmpfs -o size=1M disk disk; "$0" mount disk/cache --memory
    trap '! mountpoint -q disk/cache || "$0" unmount disk/cache' EXIT
    head -c 2M /dev/urandom >disk/cache/large; truncate -s 50M disk/cache/sparse
    "$0" unmount disk/cache --export && exit 1
    ls disk; rm disk/cache/large && "$0" unmount disk/cache --export && stat -c %s disk/cache/*)";
  const Outcome ran =
      run({"unshare", "--mount", "bash", "-c", script, lrufs_binary()}, {folder.path()});
  EXPECT_THAT(ran, Refuses(0, "would not fit"));
  EXPECT_THAT(ran.out, testing::AllOf(testing::HasSubstr("\ncache\nExported 1 file"),
                                      testing::EndsWith("\n52428800\n")));
}

TEST(Export, IsRefusedOnTopOfAnotherMount) {
  if (::geteuid() != 0) GTEST_SKIP() << "mounting a disk needs root";
  const Scratch folder;
  const std::string script = R"(
    mkdir cache; mount -t tmpfs disk cache; "$0" mount cache --memory; echo kept >cache/file
    "$0" unmount cache --export; cat cache/file; "$0" unmount cache)";
  const Outcome ran =
      run({"unshare", "--mount", "bash", "-c", script, lrufs_binary()}, {folder.path()});
  EXPECT_THAT(ran, testing::AllOf(Refuses(0, "mounted beneath"), Prints("\nkept\n")));
}

}  // namespace
}  // namespace lrufs::test
