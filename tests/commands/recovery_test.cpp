#include <csignal>
#include <list>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

void put_durably(const Mount& cache, const std::string& name) {
  ASSERT_TRUE(cache.shell("echo 1 | dd status=none conv=fsync of=" + name).ok());
}

TEST(DeadDaemon, CommandsSaySoAndMountRecovers) {
  Mount cache;
  put_durably(cache, "x");
  const Process stranded = Process::spawn({"sleep", "60"}, {.folder = cache.root()});
  cache.crash();
  EXPECT_THAT(cache.command("stats"), Refuses(1, "--store " + cache.store().string()));
  cache.mount();
  EXPECT_EQ(cache.get("x"), "1\n");
  cache.unmount();
  EXPECT_FALSE(cache.mounted());
}

TEST(DeadDaemon, MountingAnotherStoreNamesTheOldOne) {
  Mount cache;
  cache.crash();
  EXPECT_THAT(cache.try_mount({"--memory"}).err,
              testing::HasSubstr("--store " + cache.store().string()));
}

TEST(DeadDaemon, TheHintRepeatsTheMountsOptions) {
  Mount cache = Mount::prepare({.store = "a store"});
  cache.mount({"-o", "noexec"});
  cache.crash();
  const std::string flags = "--store '" + cache.store().string() + "' -o noexec\n";
  EXPECT_THAT(cache.command("stats"), Refuses(1, flags));
  EXPECT_THAT(cache.try_mount().err, testing::EndsWith("other options: it was made with " + flags));
}

TEST(DeadDaemon, UnmountFreesTheFolder) {
  Mount cache({"--memory"});
  cache.crash();
  EXPECT_TRUE(cache.command("unmount").ok());
  EXPECT_FALSE(cache.mounted());
}

// All at once, as each takes the ten seconds that a command waits.
TEST(FrozenDaemon, CommandsGiveUpAndMountAndUnmountRecover) {
  const Mount asked({"--memory"});
  const Mount unmounted({"--memory"});
  Mount remounted;
  put_durably(remounted, "x");
  const std::vector<pid_t> daemons{asked.pid(), unmounted.pid(), remounted.pid()};
  for (const pid_t daemon : daemons) freeze(daemon);

  std::list<Process> commands;
  for (Args command :
       {Args{"stats", asked.root()}, Args{"ls", asked.root()}, Args{"explain", asked / "a/b"},
        Args{"clear", asked / "a"}, Args{"resize", asked.root(), "--max-size", "1G"},
        Args{"pin", asked / "a"}, Args{"import", remounted.store(), asked / "a"}}) {
    command.insert(command.begin(), lrufs_binary());
    commands.push_back(Process::spawn(command));
  }
  Process unmount = Process::spawn({lrufs_binary(), "unmount", unmounted.root()});
  remounted.mount();
  EXPECT_EQ(remounted.get("x"), "1\n");
  EXPECT_TRUE(unmount.wait().ok());
  EXPECT_FALSE(unmounted.mounted());
  EXPECT_FALSE(is_alive(daemons[1]));
  for (Process& command : commands) EXPECT_THAT(command.wait(), Refuses(1, "not answering"));

  // What the user was told had failed is not done later.
  ::kill(asked.pid(), SIGCONT);
  EXPECT_TRUE(asked.command("stats").ok());
  EXPECT_EQ(asked.stat("max_size"), 5 * kGiB);
}

}  // namespace
}  // namespace lrufs::test
