#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <nlohmann/json.hpp>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

using testing::HasSubstr;

TEST(Mounting, MakesTheFolderAndSaysWhereStoreAndLogAre) {
  Mount cache = Mount::prepare({.root = "new/mnt"});
  std::filesystem::remove_all(cache.scratch() / "new");
  const Outcome mounted = cache.try_mount();
  EXPECT_THAT(mounted, Prints((cache.store() / "lrufs.log").string()));
  EXPECT_EQ(mounted.err, "");
  EXPECT_TRUE(cache.logs("mounted")) << cache.log();
}

TEST(Mounting, FindsItsDefaultStoreAgainByAnySpellingOfTheFolder) {
  Mount cache = Mount::prepare();
  const RunOptions here{.folder = cache.scratch(),
                        .env = {{"HOME", cache.scratch()}, {"XDG_STATE_HOME", std::nullopt}}};
  std::filesystem::create_symlink("mnt", cache.scratch() / "link");
  ASSERT_THAT(run_lrufs({"mount", "./mnt/"}, here), Prints("/.local/state/lrufs/mnt-"));
  cache.put("x", "1");
  ASSERT_TRUE(run_lrufs({"unmount", "link"}, here).ok());
  ASSERT_TRUE(run_lrufs({"mount", "link"}, here).ok());
  cache.adopt();
  EXPECT_EQ(cache.get("x"), "1");
}

TEST(Mounting, TakesOddAndLongPaths) {
  const std::string odd = "a b,c\\d\n\xff";
  Mount cache = Mount::prepare({.root = odd, .store = Path(std::string(200, 's')) / odd});
  EXPECT_THAT(cache.try_mount(), Prints("a b,c\\\\d\\n\\xff"));
  cache.put("x", "1");
  cache.remount();
  EXPECT_EQ(cache.order(), Args{"x"});
}

TEST(Mounting, TheDaemonHoldsNoneOfTheCallersPipes) {
  Mount cache = Mount::prepare();
  const char* script = R"("$0" mount "$1" --memory 2>&1 7>&1 <&- | cat)";
  EXPECT_THAT(run({"sh", "-c", script, lrufs_binary(), cache.root()}), Prints("syslog"));
  cache.adopt();
}

TEST(Mounting, RefusalsChangeNothing) {
  Mount cache = Mount::prepare();
  EXPECT_THAT(cache.command("mount", {"--store", cache / "store"}), Refuses(1, "inside the mount"));
  EXPECT_THAT(cache.command("mount", {"--store", cache.scratch()}), Refuses(1, "inside the store"));
  EXPECT_THAT(cache.try_mount({"--log-file", cache / "log"}), Refuses(1, "inside the mount"));
  EXPECT_THAT(cache.try_mount({"--log-file", "/nowhere/log"}), Refuses(1, "/nowhere/log"));
  EXPECT_THAT(cache.try_mount({"--max-size", "0"}), Refuses(2, "unlimited"));
  EXPECT_FALSE(present(cache.store()));

  put(cache.store() / "thesis.tex", "mine");
  EXPECT_THAT(run_lrufs({"mount", cache.scratch() / "new/deep", "--store", cache.store()}),
              Refuses(1, "not an lrufs store"));
  EXPECT_THAT(run_lrufs({"mount", cache.store() / "thesis.tex", "--memory"}),
              Refuses(1, "Not a directory"));
  EXPECT_EQ(files(cache.scratch()), Names{"store/thesis.tex"});
  EXPECT_EQ(list(cache.scratch()), (Names{"mnt", "store"}));
}

TEST(Mounting, HidesFilesOnlyWhenToldTo) {
  Mount cache = Mount::prepare();
  cache.put("mine", "1");
  cache.put(".odd\n/x", "1");
  EXPECT_THAT(cache.try_mount(), Refuses(1, "(.odd\\n, mine); give --import"));
  cache.mount({"--nonempty"});
  EXPECT_FALSE(cache.has("mine"));
  cache.unmount();
  EXPECT_EQ(cache.get("mine"), "1");
}

TEST(Mounting, ARuleFlagNamesTheRememberedRulesThatItDrops) {
  Mount cache({"--keep", "*.conf", "--group", "pkgs/*", "--no-default-rules"});
  const auto warnings_of = [&](const Args& flags) {
    cache.unmount();
    const Outcome mounted = cache.try_mount(flags);
    EXPECT_TRUE(mounted.ok()) << mounted;
    return mounted.err;
  };
  EXPECT_EQ(warnings_of({"--max-size", "1G"}), "");
  EXPECT_THAT(warnings_of({"--group", "pkgs/*"}),
              HasSubstr("dropped 'keep *.conf', --no-default-rules;"));
  EXPECT_EQ(warnings_of({"--keep", "x", "--group", "pkgs/*"}), "");
  EXPECT_THAT(warnings_of({"--keep", "a\\*b"}), HasSubstr("dropped 'keep x', 'group pkgs/*';"));
  EXPECT_THAT(warnings_of({"--keep", "x"}), HasSubstr("dropped 'keep a\\*b';"));
}

// Across machines on NFS, only the lock on a file shows.
TEST(Mounting, AStoreWhoseDatabaseAloneIsLockedIsInUse) {
  Mount cache;
  cache.unmount();
  const Descriptor lock = open_file(cache.store() / "db/LOCK", O_RDWR);
  ASSERT_EQ(::lockf(lock.get(), F_TLOCK, 0), 0);
  EXPECT_THAT(run_lrufs({"check", cache.store(), "--repair"}), Refuses(1, "in use"));
}

TEST(Mounting, PointsOutASizeWhoseUnitMayBeForgotten) {
  Mount bare = Mount::prepare();
  EXPECT_THAT(bare.try_mount({"--max-size", "20"}), Prints("the limit 20 has no unit"));
  Mount meant = Mount::prepare();
  EXPECT_THAT(
      meant.try_mount({"--max-size", "20B"}).out,
      testing::AllOf(testing::HasSubstr("Mounted"), testing::Not(testing::HasSubstr("no unit"))));
}

// Any other process group would block at a folder that autofs is mounting.
TEST(Mounting, TheDaemonLeavesTheCallersProcessGroupOnlyOnceItHasMounted) {
  Mount cache = Mount::prepare();
  std::filesystem::create_directory(cache.store());
  Descriptor store = open_file(cache.store(), O_RDONLY);
  ASSERT_EQ(::flock(store.get(), LOCK_EX), 0);  // which holds the daemon up
  Process caller = Process::spawn({lrufs_binary(), cache.store(), cache.root()});
  const auto has_waiting_daemon = [&] {
    return std::ranges::any_of(list("/proc"), [&](const std::string& name) {
      const pid_t pid = static_cast<pid_t>(std::strtol(name.c_str(), nullptr, 10));
      std::error_code gone;
      return pid > 0 && ::getpgid(pid) == caller.pid() &&
             std::filesystem::hard_link_count("/proc/" + name + "/task", gone) > 3;  // threads + 2
    });
  };
  EXPECT_TRUE(eventually(has_waiting_daemon));
  store.reset();
  ASSERT_TRUE(caller.wait().ok());
  cache.adopt();
  EXPECT_EQ(::getsid(cache.pid()), cache.pid());
}

// Only a kernel with SELinux could take it, but libfuse must not be the one that refuses.
TEST(Mounting, AContextWithACommaStaysOneOption) {
  Mount cache = Mount::prepare();
  const Outcome outcome = cache.try_mount({"--memory", "-o", R"(context="u:r:t:s0:c1,c2")"});
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("unknown option(s)")));
}

TEST(Mounting, OneThatFailsEvictsNothingAndSavesNoLimitOrRule) {
  Mount cache({"--max-entries", "5", "--keep", "a"});
  for (const char* name : {"a", "b", "c"}) cache.put(name, "1");
  cache.unmount();
  // The kernel refuses this only after the store has been loaded.
  const Outcome refused =
      cache.try_mount({"--max-entries", "1", "--group", "x", "-o", "context=no-such-label"});
  if (refused.ok()) GTEST_SKIP() << "this kernel takes any label";
  cache.mount();
  EXPECT_EQ(cache.files(), (Names{"a", "b", "c"}));
  EXPECT_EQ(cache.stat("max_entries"), 5U);
  EXPECT_THAT(cache.get(".lrufs/rules").value_or(""), testing::HasSubstr("\nkeep a\n"));
}

TEST(Mounting, ARunningCacheIsNotDisturbed) {
  const Mount cache;
  cache.put("x", "1");
  EXPECT_THAT(cache.command("mount", {"--memory"}), Refuses(1, "already mounted"));
  EXPECT_THAT(run_lrufs({"mount", cache / "sub", "--memory"}), Refuses(1, "inside the cache"));
  EXPECT_THAT(run_lrufs({"mount", cache.scratch() / "other", "--store", cache.store()}),
              Refuses(1, "in use"));
  EXPECT_THAT(run_lrufs({"check", cache.store()}), Refuses(1, "in use"));
  EXPECT_THAT(run_lrufs({"mount", cache.scratch() / "other", "--store", cache / "store"}),
              Refuses(1, "would evict it"));
  EXPECT_THAT(run_lrufs({"resize", cache / "x", "--max-size", "1G"}), Refuses(1, "whole cache"));
  EXPECT_THAT(run_lrufs({"check", cache.root()}), Refuses(1, cache.store().string()));
  EXPECT_THAT(run_lrufs({"unmount", cache / "x"}), Refuses(1, "not a mount point"));
  EXPECT_EQ(cache.get("x"), "1");
}

TEST(Mounting, TheFormForFstabTakesWhatMountPassesAndIsSilent) {
  Mount cache = Mount::prepare();
  const Outcome mounted = run_lrufs(
      {cache.store(), cache.root(), "-o", "rw,relatime,max_size=2,keep=*.conf,_netdev,dev,suid"});
  ASSERT_TRUE(mounted.ok()) << mounted;
  cache.adopt();
  EXPECT_EQ(mounted.out + mounted.err, "");
  for (const char* name : {"a.conf", "x", "y"}) cache.put(name, "1");
  EXPECT_EQ(cache.files(), (Names{"a.conf", "y"}));
}

TEST(Mounting, TheLogGoesWhereItIsTold) {
  Mount cache = Mount::prepare();
  const Path file = cache.scratch() / "my.log";
  cache.mount({"--max-size", "2", "--log-file", file, "--log-level", "warning"});
  EXPECT_EQ(cache.try_put("too\nbig", "123"), EFBIG);
  cache.unmount();
  EXPECT_THAT(get(file).value(), HasSubstr("too\\nbig"));
  EXPECT_THAT(get(file).value(), testing::Not(HasSubstr("info")));
  EXPECT_EQ(cache.log(), "");
}

TEST(Foreground, TellsSystemdWhenItIsReadyAndClosesOnASignal) {
  Mount cache = Mount::prepare();
  const std::string socket_path = cache.scratch() / "notify";
  const Descriptor manager(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(::bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);

  for (const int signal : {SIGTERM, SIGINT}) {
    Process daemon =
        Process::spawn({lrufs_binary(), "mount", cache.root(), "--store", cache.store(), "-f"},
                       {.env = {{"NOTIFY_SOCKET", socket_path}}});
    std::string state(64, '\0');
    ASSERT_TRUE(eventually([&] { return ::recv(manager.get(), state.data(), 64, 0) > 0; }));
    EXPECT_THAT(state, testing::StartsWith("READY=1"));
    cache.put(std::to_string(signal), "1");
    daemon.kill(signal);
    const Outcome ended = daemon.wait();
    EXPECT_TRUE(ended.ok()) << ended;
    EXPECT_THAT(ended.err, HasSubstr("closed the store"));
    EXPECT_FALSE(cache.mounted());
  }
  EXPECT_THAT(run_lrufs({"check", cache.store()}), Prints("2 files"));
}

TEST(Foreground, CanLogToAPipe) {
  const Mount cache = Mount::prepare();
  const char* script = R"("$0" mount "$1" --memory -f --log-file /dev/stdout | cat)";
  Process daemon = Process::spawn({"sh", "-c", script, lrufs_binary(), cache.root()});
  ASSERT_TRUE(eventually([&] { return daemon.out().find("Mounted") != std::string::npos; }));
  EXPECT_TRUE(cache.command("unmount").ok());
  EXPECT_THAT(daemon.wait(), Prints("closed the store"));
}

TEST(Unmounting, ReturnsOnceTheStoreIsClosed) {
  const Mount cache;
  cache.put("x", value_of("x", 8 * kMiB));
  ASSERT_TRUE(cache.command("unmount").ok());
  EXPECT_THAT(run_lrufs({"check", cache.store()}), Prints("1 file (8 MiB) sound, 0 problems"));
}

TEST(Unmounting, NamesTheProcessesThatKeepItBusy) {
  const Mount cache;
  Process sleeper = Process::spawn({"sleep", "60"}, {.folder = cache.root()});
  EXPECT_THAT(cache.command("unmount"),
              Refuses(1, "sleep (pid " + std::to_string(sleeper.pid()) + ")"));
  cache.put("x", "still serving");
  sleeper.kill();
  sleeper.wait();
  EXPECT_TRUE(run_lrufs({"unmount", "."}, {.folder = cache.root()}).ok());
}

TEST(Unmounting, AMountRightAfterFusermountWaitsForTheStore) {
  Mount cache;
  cache.put("x", value_of("x", 8 * kMiB));
  ASSERT_TRUE(run({"fusermount3", "-u", cache.root()}).ok());
  cache.mount();
  EXPECT_TRUE(cache.get("x") == value_of("x", 8 * kMiB));
}

}  // namespace
}  // namespace lrufs::test
