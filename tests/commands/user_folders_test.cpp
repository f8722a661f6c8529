// A cache that is open to all, with a folder for each user.

#include <unistd.h>

#include <list>

#include "tests/commands/outcomes.h"
#include "tests/commands/watching.h"

namespace lrufs::test {
namespace {

constexpr uid_t kAlice = 65531;
constexpr uid_t kBob = 65532;
constexpr gid_t kStaff = 65530;  // Alice is in it

MATCHER(TellsNoSecret, "") {
  return arg.ok() && (arg.out + arg.err).find("secret") == std::string::npos;
}

class UserFolders : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can become other users";
    std::filesystem::copy_file(lrufs_binary(), program_);
    std::filesystem::permissions(program_, std::filesystem::perms(0755));
    cache_.mount({"--memory", "-o", "allow_other", "--max-size", "4B", "--quota", "/*/=4B"});
    give("alice", kAlice, 0700);
    give("bob", kBob, 0700);
  }

  void give(const Path& folder, uid_t user, mode_t mode, gid_t group = 0) const {
    std::filesystem::create_directories(cache_ / folder);
    EXPECT_EQ(error_of(::chown((cache_ / folder).c_str(), user, group)), 0);
    EXPECT_EQ(error_of(::chmod((cache_ / folder).c_str(), mode)), 0);
  }

  static Args as(uid_t user, Args command) {
    const std::string id = std::to_string(user);
    const std::string groups = std::to_string(user == kAlice ? kStaff : user);
    command.insert(command.begin(), {"setpriv", "--reuid", id, "--regid", id, "--groups", groups});
    return command;
  }

  [[nodiscard]] Outcome alice(const std::string& verb, const Path& path,
                              const Args& flags = {}) const {
    Args command{program_, verb, cache_ / path};
    command.insert(command.end(), flags.begin(), flags.end());
    return run(as(kAlice, command), {.folder = "/"});
  }

  [[nodiscard]] Process watch_as(uid_t user, const Path& folder) const {
    return start_watcher(cache_, as(user, {program_, "watch", cache_ / folder, "--json"}));
  }

  void fill(const Args& names) const {
    for (const std::string& name : names) cache_.put(name, "1");
  }

  Scratch tools_;
  Path program_ = tools_ / "lrufs";
  Mount cache_ = Mount::prepare();
};

TEST_F(UserFolders, AUserListsExplainsAndClearsTheirOwn) {
  fill({"alice/a", "alice/sub/b", "bob/c"});
  EXPECT_THAT(alice("ls", "alice"), Prints(" alice/sub/b\n"));
  EXPECT_THAT(alice("explain", "alice/a"), Prints("the next victim"));
  EXPECT_THAT(alice("clear", "alice"), Prints("Evicted 2 entries"));
  EXPECT_THAT(alice("explain", "alice/sub/b"), Prints("by lrufs clear"));
  EXPECT_EQ(cache_.files(), Names{"bob/c"});
  EXPECT_TRUE(cache_.has("alice"));
}

TEST_F(UserFolders, AllElseIsRefusedAlikeWhetherItExistsOrNot) {
  give("bob/hers", kAlice, 0700);
  give("open", kBob, 0733);
  fill({"bob/c", "open/d"});
  for (const char* path : {"bob", "bob/c", "bob/absent", "bob/hers", "open", "alice/../bob"}) {
    for (const char* verb : {"ls", "explain", "watch", "clear"}) {
      EXPECT_THAT(alice(verb, path), Refuses(1, "folder that you own")) << verb << ' ' << path;
    }
    EXPECT_THAT(alice("pin", path), Refuses(1, "has a quota")) << path;
  }
  EXPECT_THAT(alice("clear", ""), Refuses(1, "can delete from"));
  EXPECT_THAT(alice("resize", "alice", {"--max-size", "1G"}), Refuses(1, "owner"));
  EXPECT_EQ(cache_.files(), (Names{"bob/c", "open/d"}));
}

TEST_F(UserFolders, TheWriteThatNeededTheRoomIsNamedOnlyIfTheUserCouldListIt) {
  give("staff", kBob, 0750, kStaff);
  fill({"alice/a", "alice/b", "bob/secret1", "alice/c"});
  const Process watcher = watch_as(kAlice, "alice");
  fill({"bob/secret2", "staff/plain", "bob/secret3", "bob/secret4"});
  EXPECT_THAT(events_until(watcher, "alice/c"),
              testing::ElementsAre(event("evicted", "alice/a", 1, "max_size"),
                                   event("evicted", "alice/b", 1, "max_size", "staff/plain"),
                                   event("evicted", "alice/c", 1, "max_size")));
  EXPECT_THAT(alice("explain", "alice/b"), Prints("staff/plain"));
  EXPECT_THAT(alice("explain", "alice/a"), TellsNoSecret());
  std::filesystem::remove_all(cache_ / "bob");
  give("bob", kAlice, 0755);
  EXPECT_THAT(alice("explain", "alice/a"), TellsNoSecret());
}

TEST_F(UserFolders, AClosedFolderInsideTheirOwnStaysClosed) {
  give("alice/his", kBob, 0711);
  fill({"alice/his/secret", "alice/a"});
  const Process watcher = watch_as(kAlice, "alice");
  EXPECT_THAT(alice("ls", "alice"), TellsNoSecret());
  EXPECT_THAT(alice("clear", "alice", {"--dry-run"}), TellsNoSecret());
  EXPECT_THAT(alice("clear", "alice"), Prints("1 stays"));
  EXPECT_EQ(cache_.files(), Names{"alice/his/secret"});
  fill({"alice/b"});
  ASSERT_TRUE(cache_.command("clear").ok());
  EXPECT_EQ(events_until(watcher, "alice/b").size(), 2);
}

TEST_F(UserFolders, AHardLinkNeitherTellsNorClearsItsOtherName) {
  for (const char* user : {"alice", "bob"}) {
    ASSERT_TRUE(run_lrufs({"resize", cache_ / user, "--max-size", "unlimited"}).ok());
  }
  fill({"bob/secret"});
  std::filesystem::create_hard_link(cache_ / "bob/secret", cache_ / "alice/link");
  const Process watcher = watch_as(kAlice, "alice");
  EXPECT_THAT(alice("ls", "alice"), testing::AllOf(Prints(" alice/link\n"), TellsNoSecret()));
  EXPECT_THAT(alice("explain", "alice/link"), TellsNoSecret());
  EXPECT_THAT(alice("clear", "alice"), Prints("Evicted 0 entries"));
  ASSERT_TRUE(cache_.command("clear").ok());
  EXPECT_THAT(events_until(watcher, "alice/link"),
              testing::ElementsAre(event("evicted", "alice/link", 1, "cleared")));
}

TEST_F(UserFolders, StatsNameOnlyTheFoldersThatTheUserCouldList) {
  // The first of these loses its own files, which makes a warning.
  fill({"bob/secret/1", "bob/secret/2", "bob/secret/3", "bob/secret/4", "bob/secret/5"});
  ASSERT_TRUE(run_lrufs({"resize", cache_ / "bob/secret", "--max-size", "2B"}).ok());
  EXPECT_THAT(cache_.command("stats"), Prints("filling bob/secret"));
  const auto expect_no_secret = [&] {
    EXPECT_THAT(alice("stats", "alice"), testing::AllOf(Prints("  alice\n"), TellsNoSecret()));
    EXPECT_THAT(alice("stats", "", {"--json"}), TellsNoSecret());
    for (const char* file : {"stats", "stats.json", "metrics"}) {
      EXPECT_THAT(run(as(kAlice, {"cat", cache_ / ".lrufs" / file}), {.folder = "/"}),
                  TellsNoSecret());
    }
  };
  expect_no_secret();
  give("", 0, 0711);
  give("secret", kBob, 0755);
  expect_no_secret();
}

TEST_F(UserFolders, WatchersCrowdOutNeitherCommandsNorOtherUsers) {
  std::list<Process> watchers;
  for (int count = 0; count < 8; ++count) watchers.push_back(watch_as(kAlice, "alice"));
  EXPECT_THAT(alice("watch", "alice"), Refuses(1, "too many are watching"));
  EXPECT_THAT(alice("ls", "alice"), Prints("SIZE"));
  EXPECT_TRUE(watch_as(kBob, "bob").running());
}

TEST_F(UserFolders, OneWithoutAQuotaOutlastsItsFilesToo) {
  cache_.remount({"--memory", "-o", "allow_other"});
  give("alice", kAlice, 0700);
  ASSERT_TRUE(
      run(as(kAlice, {"sh", "-c", "mkdir alice/pkg && echo >alice/pkg/x"}), {cache_.root()}).ok());
  EXPECT_EQ(cache_.order(), Args{"alice/pkg"});
  ASSERT_TRUE(cache_.command("clear").ok());
  EXPECT_EQ(list(cache_.root()), Names{"alice"});
}

TEST_F(UserFolders, AGroupsMembersInspectWhatTheyCanReadAndClearWhatTheyCouldDelete) {
  if (!have_program("setfacl")) GTEST_SKIP() << "needs setfacl";
  cache_.remount({"--memory", "-o", "allow_other", "--xattr", "--group", "/team/pkg*"});
  give("team", kBob, 0770, kStaff);
  give("team/pkg", kBob, 0770, kStaff);
  give("team/pkg-his", kBob, 0770, kStaff);
  give("team/pkg-his/lib", kBob, 0750, kStaff);
  give("team/sticky", kBob, 01770, kStaff);
  give("team/denied", kBob, 0777);
  give("granted", kBob, 0700);
  fill({"team/a", "team/pkg/b", "team/pkg-his/lib/c", "team/sticky/d", "team/denied/secret",
        "granted/e"});
  ASSERT_TRUE(cache_.shell("setfacl -m u:65531:- team/denied; setfacl -m g:65530:rx granted").ok());
  EXPECT_THAT(alice("ls", ""), testing::AllOf(Prints(" team/a\n"), TellsNoSecret()));
  EXPECT_THAT(alice("explain", "granted/e"), Prints("in line"));
  EXPECT_THAT(alice("clear", "granted"), Refuses(1, "can delete from"));
  EXPECT_THAT(alice("clear", "team"), Prints("Evicted 2 entries"));
  EXPECT_EQ(cache_.files(),
            (Names{"team/pkg-his/lib/c", "team/sticky/d", "team/denied/secret", "granted/e"}));
}

TEST_F(UserFolders, AUserPinsWithinTheirQuotaAndCannotCarryThePinOut) {
  const Args flags{"-o", "allow_other", "--quota", "/alice/=2B"};
  cache_.remount(flags);
  give("alice", kAlice, 0700);
  give("free", kAlice, 0700);
  fill({"alice/model", "free/a"});
  EXPECT_THAT(alice("pin", "free/a"), Refuses(1, "has a quota"));
  EXPECT_THAT(alice("pin", "alice/model"), Prints("alice/model"));
  cache_.remount(flags);
  fill({"alice/a", "alice/b"});
  EXPECT_EQ(cache_.files(), (Names{"alice/model", "alice/b", "free/a"}));
  EXPECT_TRUE(alice("pin", "alice/b").ok());
  EXPECT_TRUE(alice("unpin", "alice/b").ok());
  std::filesystem::rename(cache_ / "alice/model", cache_ / "free/model");
  ASSERT_TRUE(cache_.command("clear").ok());
  EXPECT_EQ(cache_.files(), Names{});
}

}  // namespace
}  // namespace lrufs::test
