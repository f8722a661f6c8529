#include <sys/file.h>
#include <sys/stat.h>

#include <list>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

Path original_of(const Mount& cache) {
  return cache.root().string() + ".before-lrufs";
}

void expect_as_before(const Mount& cache, const Names& names) {
  EXPECT_FALSE(cache.mounted());
  EXPECT_EQ(cache.files(), names);
  EXPECT_FALSE(present(original_of(cache)));
}

TEST(MountImport, KeepsTheOriginalAndPrintsACommandThatDeletesOnlyThat) {
  Mount cache = Mount::prepare({.root = "it's a\n$dir\\"});
  cache.put("tool/value", "old");
  ASSERT_EQ(::chmod(cache.root().c_str(), 0710), 0);
  const Outcome mounted = cache.try_mount({"--import"});
  ASSERT_THAT(mounted, Prints("Imported 1 entry"));
  EXPECT_EQ(cache.stat("size"), 3U);
  EXPECT_EQ(status_of(cache.root()).st_mode & ALLPERMS, 0710U);
  EXPECT_EQ(get(original_of(cache) / "tool/value"), "old");

  cache.remount({"--import"});  // an empty folder is only mounted
  EXPECT_EQ(get(original_of(cache) / "tool/value"), "old");
  // Root could delete a read-only folder anyway, so this looks at what `rm` is given.
  ASSERT_EQ(::chmod((original_of(cache) / "tool").c_str(), 0555), 0);
  const std::string command = mounted.out.substr(mounted.out.find("  find "));
  ASSERT_TRUE(shell("rm() { :; }\n" + command, {.folder = cache.scratch()}).ok());
  EXPECT_EQ(status_of(original_of(cache) / "tool").st_mode & ALLPERMS, 0755U);
  ASSERT_TRUE(shell(command, {.folder = cache.scratch()}).ok());
  EXPECT_FALSE(present(original_of(cache)));
  EXPECT_EQ(cache.get("tool/value"), "old");
}

TEST(MountImport, WorksInTheForeground) {
  const Mount cache = Mount::prepare();
  cache.put("x", "old");
  Process daemon =
      Process::spawn({lrufs_binary(), "mount", cache.root(), "--memory", "--import", "-f"});
  ASSERT_TRUE(eventually([&] { return daemon.out().find("Imported") != std::string::npos; }));
  EXPECT_EQ(cache.order(), Args{"x"});
  daemon.kill(SIGTERM);
  EXPECT_TRUE(daemon.wait().ok());
  EXPECT_EQ(get(original_of(cache) / "x"), "old");
}

TEST(MountImport, AFolderThatIsTooLargeChangesNothingUnlessForced) {
  Mount cache = Mount::prepare();
  ASSERT_TRUE(cache.shell("printf 12 | tee old new; touch -d @1 old").ok());
  EXPECT_THAT(cache.try_mount({"--import", "--max-size", "3"}), Refuses(1, "--force"));
  expect_as_before(cache, {"new", "old"});
  EXPECT_FALSE(present(cache.store()));
  EXPECT_THAT(cache.try_mount({"--import", "--max-size", "3", "--force"}), Prints("1 did not fit"));
  EXPECT_EQ(cache.files(), Names{"new"});
}

TEST(MountImport, PutsTheFolderBackIfTheImportOrTheMountFails) {
  Mount cache = Mount::prepare();
  cache.put("a", "1");
  cache.put("b", "2");
  EXPECT_THAT(cache.try_mount({"--import", "--max-entries", "1"}), Refuses(1, "was put back"));
  expect_as_before(cache, {"a", "b"});
  EXPECT_TRUE(run_lrufs({"check", cache.store()}).ok()) << "the store is still open";
  EXPECT_THAT(cache.try_mount({"--import", "-f"}).err, testing::HasSubstr("was put back"));
  expect_as_before(cache, {"a", "b"});

  put(cache.scratch() / "mine/thesis.tex", "1");
  EXPECT_THAT(cache.command("mount", {"--import", "--store", cache.scratch() / "mine"}),
              Refuses(1, "not an lrufs store"));
  expect_as_before(cache, {"a", "b"});
}

TEST(MountImport, PutsTheFolderBackOnASignal) {
  const Mount cache = Mount::prepare();
  cache.put("a", "1");
  // The mount waits for a store that is locked, so the signal comes before the import has ended.
  std::filesystem::create_directory(cache.store());
  Descriptor store = open_file(cache.store(), O_RDONLY);
  ASSERT_EQ(::flock(store.get(), LOCK_EX), 0);
  Process mounting =
      Process::spawn({lrufs_binary(), "mount", cache.root(), "--store", cache.store(), "--import"});
  ASSERT_TRUE(eventually([&] { return present(original_of(cache)); }));
  mounting.kill(SIGTERM);
  store.reset();
  EXPECT_THAT(mounting.wait(), Refuses(1, "was put back"));
  expect_as_before(cache, {"a"});
}

TEST(MountImport, NeverReplacesAnEarlierOriginal) {
  Mount cache = Mount::prepare();
  cache.put("a", "1");
  put(original_of(cache) / "earlier", "1");
  cache.mount({"--import"});
  EXPECT_EQ(cache.files(), Names{"a"});
  EXPECT_EQ(files(original_of(cache)), Names{"earlier"});
}

TEST(MountImport, FlagsThatContradictItAreWrongUsage) {
  Mount cache = Mount::prepare();
  EXPECT_THAT(cache.try_mount({"--import", "--nonempty"}), Refuses(2, "give one"));
  EXPECT_THAT(cache.try_mount({"--import", "-o", "ro"}), Refuses(2, "read-only"));
  EXPECT_THAT(cache.try_mount({"--force"}), Refuses(2, "needs --import"));
}

TEST(MountImport, OfLoginsThatRaceAllSucceedWhateverTheyFind) {
  Mount cache = Mount::prepare();
  const auto log_in = [&] {
    std::list<Process> logins;
    for (int count = 0; count < 4; ++count) {
      logins.push_back(Process::spawn(
          {lrufs_binary(), "mount", cache.root(), "--store", cache.store(), "--import"}));
    }
    for (Process& login : logins) EXPECT_THAT(login.wait(), Prints("ounted"));
    cache.adopt();
    return cache.pid();
  };
  cache.put("first", "1");
  const pid_t daemon = log_in();
  EXPECT_EQ(log_in(), daemon);
  EXPECT_THAT(cache.command("mount", {"--import", "--memory"}), Refuses(1, "already mounted"));
  cache.crash();
  log_in();
  cache.unmount();
  std::filesystem::remove_all(original_of(cache));
  cache.put("later", "2");
  log_in();
  EXPECT_EQ(cache.files(), (Names{"first", "later"}));
  EXPECT_FALSE(present(original_of(cache)));
}

TEST(MountImport, LaterMovesFilesInAndTheNewerOfOneNameWins) {
  Mount cache = Mount::prepare();
  cache.mount({"--import", "--group", "/pkg"});
  ASSERT_TRUE(cache
                  .shell("mkdir pkg was-dir; echo cache | tee pkg/{old,new,own} was-file;"
                         "touch -d @1 pkg/old was-file was-dir; chmod 555 pkg")
                  .ok());
  cache.unmount();
  ASSERT_TRUE(
      cache
          .shell("mkdir pkg was-file; echo bare | tee pkg/{old,new} was-file/y was-dir $'\\xff\\n';"
                 "touch -d @1 pkg/new; ln was-dir link; ln -s absent symlink; mkfifo fifo")
          .ok());
  const Outcome mounted = cache.try_mount({"--import"});
  EXPECT_TRUE(mounted.ok() && mounted.err.empty()) << mounted;
  EXPECT_EQ(
      cache.shell("cat pkg/{old,new,own} was-file/y was-dir; stat -c %h link; stat -c %a pkg").out,
      "bare\ncache\ncache\nbare\nbare\n2\n555\n");
  EXPECT_THAT(cache.files(), testing::IsSupersetOf({"symlink", "fifo", "\xff\n"}));
  cache.unmount();
  EXPECT_EQ(list(cache.root()), Names{});
}

TEST(MountImport, AStrayFileNeverRemovesAFolderThatHoldsAnything) {
  Mount cache = Mount::prepare();
  cache.mount({"--import"});
  ASSERT_TRUE(cache.shell("mkdir model; touch model/weights; touch -d @1 model").ok());
  cache.unmount();
  cache.put("model", "stray");
  EXPECT_THAT(cache.try_mount({"--import"}), Refuses(0, "(model)"));
  EXPECT_EQ(cache.files(), Names{"model/weights"});
  cache.unmount();
  EXPECT_EQ(cache.get("model"), "stray");
}

TEST(MountImport, OfARunningCacheWarnsOfFlagsThatDiffer) {
  const Mount cache({"--max-size", "1M"});
  const auto log_in = [&](Args flags) {
    flags.insert(flags.end(), {"--import", "--store", cache.store()});
    return cache.command("mount", flags);
  };
  EXPECT_EQ(log_in({"--max-size=1M", "--max-entries=unlimited", "--policy=lru"}).err, "");
  for (const std::string flag : {"--max-size=1G", "--max-entries=9", "--policy=lirs", "--xattr"}) {
    EXPECT_THAT(log_in({flag}), Refuses(0, flag.substr(0, flag.find('='))));
  }
  EXPECT_EQ(cache.stat("max_size"), kMiB);
}

TEST(MountImport, LaterLeavesWhatItCannotStoreWhereItIsAndStillMounts) {
  Mount cache = Mount::prepare();
  cache.mount({"--import", "--max-size", "4B"});
  cache.unmount();
  cache.put("large", "12345");
  cache.put("small", "1");
  Descriptor unfinished = open_file(cache / "unfinished", O_WRONLY | O_CREAT);
  const Outcome mounted = cache.try_mount({"--import"});
  EXPECT_THAT(mounted, Refuses(0, "(large, unfinished)"));
  EXPECT_EQ(cache.files(), Names{"small"});
  EXPECT_EQ(write_all(unfinished, "late"), 0);
  unfinished.reset();
  cache.remount({"--import", "--max-size", "1M"});
  EXPECT_EQ(cache.get("large"), "12345");
  EXPECT_EQ(cache.get("unfinished"), "late");
}

}  // namespace
}  // namespace lrufs::test
