// --origin, with a local folder. tests/sharing has origins behind a network.

#include <gmock/gmock.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <thread>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

using testing::HasSubstr;

// Mounts one folder at another for as long as it lives.
class Bound {
 public:
  Bound(const Path& folder, Path at)
      : at_(std::move(at)),
        server_(Process::spawn({"bindfs", "-f", "--no-allow-other", "-o",
                                "attr_timeout=0,entry_timeout=0", folder, at_})) {
    EXPECT_TRUE(eventually([&] { return !list(at_).empty(); })) << server_.err();
  }
  ~Bound() { run({"fusermount3", "-uz", at_}); }

  void freeze() const { server_.kill(SIGSTOP); }

 private:
  const Path at_;
  const Process server_;
};

class FolderOrigin : public testing::Test {
 protected:
  FolderOrigin() { make_folder(origin_); }

  std::string publish(const std::string& name, std::size_t size, const std::string& seed = "") {
    std::string value = value_of(name + seed, size);
    put(origin_ / name, value);
    return value;
  }
  void publish_many(const std::string& folder, int count, std::size_t size) {
    for (int number = 0; number < count; ++number) publish(numbered(folder, number), size);
  }
  void read_many(const std::string& folder, int count, std::size_t size) {
    for (int number = 0; number < count; ++number) {
      const std::string name = numbered(folder, number);
      ASSERT_TRUE(holds(cache_, name, value_of(name, size)));
    }
  }
  static std::string numbered(const std::string& folder, int number) {
    return folder + '/' + std::to_string(1000 + number);
  }

  void mount(Args flags = {}) {
    flags.insert(flags.end(), {"--origin", origin_});
    cache_.mounted() ? cache_.remount(flags) : cache_.mount(flags);
  }
  std::string say(const std::string& verb, const std::string& path, Args flags = {}) {
    flags.insert(flags.begin(), {verb, cache_ / path});
    const Outcome outcome = run_lrufs(flags);
    EXPECT_TRUE(outcome.ok()) << outcome;
    return outcome.out;
  }
  std::uint64_t fetched() { return cache_.stat("origin_bytes"); }
  // How much of a file `lrufs ls` shows as cached.
  std::uint64_t cached(const std::string& name) {
    for (const nlohmann::json& row : cache_.entries()) {
      if (row.at("path") == name) return row.at("size");
    }
    return 0;
  }
  void take_origin_away() { ASSERT_EQ(move(origin_, away_), 0); }

  Mount cache_ = Mount::prepare();
  const Path origin_ = cache_.scratch() / "origin";
  const Path away_ = cache_.scratch() / "away";
};

TEST_F(FolderOrigin, IsShownAsItIsAndCannotBeChanged) {
  publish("a/b/large", (3 * kMiB) + 1);
  publish("é %\n", 5);
  publish("empty", 0);
  publish(std::string(255, 'n'), 1);
  ASSERT_TRUE(shell("ln -s b/large a/link; ln -s /nowhere dangling; mkfifo fifo; chmod 751 empty; "
                    "touch -d @1234.5 empty; mkdir -m 700 closed",
                    {origin_})
                  .ok());
  mount();
  const std::string describe = R"(find . ! -type d -printf '%p %y %m %U %s %T@ %l\n' | sort
                                  find . -type d -printf '%p %m\n' | sort; cat a/link é* n* | cksum)";
  EXPECT_EQ(cache_.shell(describe).out, shell(describe, {origin_}).out);
  EXPECT_EQ(cache_.try_put("new", "1"), EROFS);
  EXPECT_EQ(try_open(cache_ / "empty", O_WRONLY), EROFS);
  EXPECT_EQ(erase(cache_ / "empty"), EROFS);
  EXPECT_EQ(cache_.get("absent"), std::nullopt);
}

TEST_F(FolderOrigin, FetchesNothingTwiceAlsoAcrossARemountAndAReload) {
  const std::string value = publish("a", 9 * kMiB);
  mount();
  EXPECT_TRUE(holds(cache_, "a", value));
  const ino_t number = status_of(cache_ / "a").st_ino;
  say("reload", "");
  cache_.adopt();
  EXPECT_TRUE(holds(cache_, "a", value));
  EXPECT_EQ(fetched(), 9 * kMiB);
  mount();
  EXPECT_TRUE(holds(cache_, "a", value));
  EXPECT_EQ(fetched(), 0);
  EXPECT_EQ(status_of(cache_ / "a").st_ino, number);
}

TEST_F(FolderOrigin, NoReadFailsForLackOfRoom) {
  const std::string value = publish("d/a", 6 * kMiB);
  for (const Args& limit : {Args{"--max-size", "2M"},
                            {"--max-size", "10K"},
                            {"--max-size", "1G", "--quota", "d=100K"},
                            {"--max-inodes", "2", "--rules", "/dev/null"}}) {
    mount(limit);
    EXPECT_TRUE(holds(cache_, "d/a", value)) << limit.back();
    EXPECT_EQ(fetched(), 6 * kMiB) << limit.back();
    EXPECT_EQ(cache_.stat("hits"), 0) << limit.back();
    EXPECT_LE(cache_.stat("size"), 2 * kMiB) << limit.back();
  }
}

TEST_F(FolderOrigin, ABlockThatIsEvictedUnderItsReaderIsNotFetchedAgain) {
  for (const std::size_t size : {kMiB, 3 * kMiB}) {
    const std::string value = publish("a", size);
    const std::string other = publish("other", 4 * kMiB, std::to_string(size));
    mount({"--max-size", "2M"});
    const Descriptor file = open_file(cache_ / "a", O_RDONLY);
    EXPECT_EQ(read_at(file, 0, 100), value.substr(0, 100));
    ASSERT_TRUE(eventually([&] { return cached("a") == kMiB; }));
    EXPECT_TRUE(holds(cache_, "other", other));
    ASSERT_TRUE(eventually([&] { return cached("a") == 0; }));
    EXPECT_EQ(read_at(file, 700 * kKiB, 100), value.substr(700 * kKiB, 100));
    EXPECT_EQ(cached("a"), 0) << "reading on is no new use";
    EXPECT_EQ(fetched(), 5 * kMiB) << size;
  }
}

TEST_F(FolderOrigin, ABlockThatWasReadInPartIsAHitAndIsCachedAgainAfterItHasLeft) {
  const std::string value = publish("a", 3 * kMiB);
  mount();
  const auto peek = [&] { return read_at(open_file(cache_ / "a", O_RDONLY), 0, 100); };
  for (const int round : {1, 2}) {
    EXPECT_EQ(peek(), value.substr(0, 100));
    ASSERT_TRUE(eventually([&] { return cached("a") == kMiB; })) << round;
    const std::uint64_t hits = cache_.stat("hits");
    EXPECT_TRUE(eventually([&] { return !peek().empty() && cache_.stat("hits") > hits; }));
    say("clear", "");
  }
  say("fetch", "a");
  EXPECT_EQ(cached("a"), 3 * kMiB);
}

TEST_F(FolderOrigin, OneRecordFetchesOneBlockAndReadingOnFetchesAhead) {
  const std::string value = publish("a", 24 * kMiB);
  mount();
  const Descriptor file = open_file(cache_ / "a", O_RDONLY);
  EXPECT_EQ(read_at(file, 20 * kMiB, 100), value.substr(20 * kMiB, 100));
  EXPECT_EQ(cache_.stat("origin_bytes"), kMiB);
  EXPECT_THAT(say("explain", "a"), HasSubstr("1 MiB of 24 MiB (4%)"));
  EXPECT_THAT(cache_.get(".lrufs/entries").value(), testing::ContainsRegex("4% .* a\n"));
  for (std::uint64_t offset = 0; offset < 2 * kMiB; offset += 64 * kKiB)
    read_at(file, offset, 64 * kKiB);
  EXPECT_TRUE(eventually([&] { return cached("a") >= 8 * kMiB; }));
}

TEST_F(FolderOrigin, ManySmallFilesFetchTheirSiblingsButAFewDoNot) {
  publish_many("few", 40, 100);
  publish_many("many", 40, 100);
  mount();
  read_many("few", 3, 100);
  read_many("many", 10, 100);
  EXPECT_TRUE(eventually([&] { return cache_.stat("entries") >= 43; }));
  read_many("many", 40, 100);
  EXPECT_EQ(fetched(), 43 * 100);
  EXPECT_EQ(cache_.stat("hits"), 10) << "the first read of a guess is no hit";
}

TEST_F(FolderOrigin, SiblingsThatHaveLeftAreGuessedAgainInTheNextEpoch) {
  publish_many("many", 40, 100);
  mount();
  for (const int epoch : {1, 2}) {
    read_many("many", 10, 100);
    ASSERT_TRUE(eventually([&] { return cache_.stat("entries") == 40; })) << epoch;
    say("clear", "");
  }
}

TEST_F(FolderOrigin, GuessesPushOutNothingThatWasRead) {
  publish_many("many", 40, 100 * kKiB);
  const std::string hot = publish("hot", 2 * kMiB);
  const std::string late = publish("late", kMiB);
  mount({"--max-size", "4M"});
  EXPECT_TRUE(holds(cache_, "hot", hot));
  read_many("many", 9, 100 * kKiB);
  ASSERT_TRUE(eventually([&] { return fetched() == (2 * kMiB) + (4000 * kKiB); }));
  EXPECT_EQ(cache_.stat("evictions"), 0);
  EXPECT_TRUE(holds(cache_, "late", late));
  EXPECT_EQ(cached("hot"), 2 * kMiB);
  EXPECT_EQ(cached(numbered("many", 0)), 100 * kKiB);
}

TEST_F(FolderOrigin, ReadingAgainIsAUseThoughTheKernelHasThePages) {
  publish("small", 10);
  publish("large", 2 * kMiB);
  publish("other", 10);
  mount();
  for (const char* name : {"small", "large", "other", "large", "small"}) cache_.get(name);
  EXPECT_EQ(cache_.order(), (Order{"other", "large", "small"}));
}

TEST_F(FolderOrigin, LirsHitsOnALoopOverMoreThanFits) {
  const std::string value = publish("a", 24 * kMiB);
  mount({"--max-size", "16M", "--policy", "lirs"});
  std::uint64_t before = 0;
  for (int epoch = 0; epoch < 3; ++epoch) {
    before = fetched();
    ASSERT_TRUE(holds(cache_, "a", value));
  }
  EXPECT_LE(fetched() - before, 12 * kMiB);
}

TEST_F(FolderOrigin, ChangesShowAndWhatIsOutdatedLeavesTheCache) {
  publish("changed", 2 * kMiB);
  publish("gone/a", 10);
  publish("becomes_folder", 10);
  mount();
  for (const char* name : {"changed", "gone/a", "becomes_folder", "new"}) cache_.get(name);
  say("pin", "");
  say("reload", "", {"--origin-ttl", "100ms"});
  cache_.adopt();
  const std::string value = publish("changed", 2 * kMiB, "again");
  publish("new", 1);
  ASSERT_TRUE(shell("rm -r gone becomes_folder", {origin_}).ok());
  publish("becomes_folder/a", 2);
  EXPECT_TRUE(eventually([&] { return cache_.has("new") && cache_.has("becomes_folder/a"); }));
  EXPECT_TRUE(eventually([&] { return static_cast<bool>(holds(cache_, "changed", value)); }));
  EXPECT_EQ(cache_.files(), (Names{"becomes_folder/a", "changed", "new"}));
  EXPECT_EQ(cache_.order(), Order{"changed"});
  EXPECT_EQ(cache_.stat("size"), 2 * kMiB);
}

TEST_F(FolderOrigin, AnOpenFileNeverGivesTwoVersionsAndTheNextOpenGetsTheNew) {
  const std::string old = publish("a", 8 * kMiB);
  publish("small", 10);
  mount();
  const Descriptor file = open_file(cache_ / "a", O_RDONLY);
  EXPECT_EQ(read_at(file, 0, 100), old.substr(0, 100));
  ASSERT_TRUE(cache_.has("small"));
  const std::string value = publish("a", 8 * kMiB, "again");
  const std::string small = publish("small", 10, "again");
  char byte = 0;
  EXPECT_THAT(error_of(::pread(file.get(), &byte, 1, 6 * kMiB)), testing::AnyOf(ESTALE, EIO));
  EXPECT_TRUE(holds(cache_, "small", small));
  EXPECT_TRUE(eventually([&] { return cache_.get("a") == value; }));
  EXPECT_THAT(error_of(::pread(file.get(), &byte, 1, 6 * kMiB)), testing::AnyOf(ESTALE, EIO));
}

TEST_F(FolderOrigin, CachedFilesOutlastItsFailureAndADeathOfTheDaemon) {
  const std::string value = publish("d/a", 2 * kMiB);
  publish("d/empty", 0);
  publish("d/cold", 10);
  ASSERT_EQ(soft_link("d/a", origin_ / "link"), 0);
  mount();
  say("fetch", "d/a");
  cache_.get("d/empty");
  cache_.get("link");
  mount({"--origin-ttl", "1ms", "--keep-alive"});
  const Descriptor file = open_file(cache_ / "d/a", O_RDONLY);
  take_origin_away();
  cache_.crash();
  cache_.adopt();
  EXPECT_EQ(read_all(file), value);
  EXPECT_TRUE(holds(cache_, "link", value));
  EXPECT_TRUE(holds(cache_, "d/empty", ""));
  EXPECT_EQ(try_open(cache_ / "d/cold", O_RDONLY), EIO);
  EXPECT_EQ(try_open(cache_ / "d/absent", O_RDONLY), EIO);
  EXPECT_THAT(cache_.shell("ls d").err, HasSubstr("Input/output error"));
  EXPECT_THAT(say("stats", ""), HasSubstr("the origin is failing"));
  EXPECT_GT(cache_.stat("origin_errors"), 0);
  ASSERT_EQ(move(away_, origin_), 0);
  EXPECT_TRUE(holds(cache_, "d/cold", value_of("d/cold", 10)));
  EXPECT_TRUE(eventually([&] { return cache_.stats().at("origin_warning").is_null(); }));
}

TEST_F(FolderOrigin, TheDaemonFollowsNoSymlinkThatReplacesAFolder) {
  publish("d/a", 2 * kMiB);
  put(cache_.scratch() / "private/secret", "1");
  mount();
  const Descriptor folder = open_file(cache_ / "d", O_PATH);
  ASSERT_TRUE(shell("mv d e && ln -s ../private d", {origin_}).ok());
  EXPECT_EQ(error_of(::faccessat(folder.get(), "secret", F_OK, 0)), ENOENT);
}

TEST_F(FolderOrigin, OtherUsersGetNoMoreThanModesAndAclsGive) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can become other users";
  for (const char* name : {"open", "closed", "masked", "denied", "hidden/a"}) publish(name, 5);
  const char* const set_up = R"(chmod 755 . ..; chmod 644 open denied; chmod 700 closed hidden
    chgrp 65531 masked; chmod 600 masked; setfacl -m u:7:r masked && setfacl -m u:65531:- denied)";
  if (!shell(set_up, {origin_}).ok()) GTEST_SKIP() << "needs setfacl, and a disk that has ACLs";
  mount({"-o", "allow_other"});
  say("fetch", "");
  std::filesystem::copy_file(lrufs_binary(), cache_.scratch() / "lrufs");
  const Outcome seen = cache_.shell(R"(setpriv --reuid 65531 --regid 65531 --clear-groups sh -c '
    for name in open closed masked denied hidden/a; do cat $name >/dev/null && echo read $name; done
    ../lrufs ls . | grep -o "open\|hidden"; ../lrufs explain hidden/a || echo refused')");
  EXPECT_EQ(seen.out, "read open\nopen\nrefused\n") << seen;
}

TEST_F(FolderOrigin, WhoeverStaysInAFolderDoesNotGetIntoAClosedOneThatTakesItsPath) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can become other users";
  publish("a/b/old", 1);
  ASSERT_TRUE(shell("chmod -R a+rX .", {origin_}).ok());
  mount({"-o", "allow_other", "--origin-ttl", "1ms"});
  const Outcome seen = cache_.shell("o='" + origin_.string() + R"('; cd a/b
    other() { setpriv --reuid 65531 --regid 65531 --clear-groups "$@"; }
    other ls
    umask 22; mv "$o/a" "$o/moved"; mkdir -m 700 "$o/a"; mkdir "$o/a/b"; echo secret >"$o/a/b/new"
    until cat "$OLDPWD/a/b/new"; do :; done
    other cat new || other ls || echo refused)");
  EXPECT_EQ(seen.out, "old\nsecret\nrefused\n") << seen;
}

TEST_F(FolderOrigin, AMountPointThatIsBareAtTheNextMountLosesNothing) {
  if (!have_program("bindfs")) GTEST_SKIP() << "needs bindfs";
  put(away_ / "a", "1");
  for (const std::string folder : {"", "sub/"}) {
    make_folder(origin_ / folder);
    {
      const Bound bound(away_, origin_ / folder);
      mount();
      say("pin", folder + "a");
      say("fetch", folder + "a");
      cache_.unmount();
    }
    mount({"--origin-ttl", "1ms"});
    cache_.shell("ls -l");
    EXPECT_THAT(cache_.shell("ls ./" + folder).err, HasSubstr("Input/output error")) << folder;
    EXPECT_EQ(try_open(cache_ / folder / "absent", O_RDONLY), EIO) << folder;
    EXPECT_EQ(cache_.get(folder + "a"), "1") << folder;
    EXPECT_THAT(say("explain", folder + "a"), HasSubstr("pin")) << folder;
    publish(folder + "plain", 1);
    EXPECT_EQ(list(cache_ / folder), Names{"plain"}) << folder;
    ASSERT_EQ(erase(origin_ / folder / "plain"), 0);
  }
}

TEST_F(FolderOrigin, ASubmountThatHangsLeavesTheRestFreshAndReadable) {
  if (!have_program("bindfs")) GTEST_SKIP() << "needs bindfs";
  constexpr int kReaders = 70;
  for (int number = 0; number < kReaders; ++number) put(away_ / numbered("d", number) / "a", "1");
  make_folder(origin_ / "sub");
  publish("changed", 1);
  publish("gone", 1);
  const std::string cold = publish("cold", 1);
  const Bound bound(away_, origin_ / "sub");
  mount({"--origin-ttl", "1ms"});
  ASSERT_TRUE(cache_.get("changed") && cache_.get("gone"));
  std::vector<Descriptor> folders;
  folders.reserve(kReaders);
  for (int number = 0; number < kReaders; ++number) {
    folders.push_back(open_file(cache_ / "sub" / numbered("d", number), O_PATH));
  }
  bound.freeze();
  std::vector<std::jthread> readers;
  readers.reserve(kReaders);
  for (const Descriptor& folder : folders) {
    readers.emplace_back(
        [&] { EXPECT_EQ(error_of(::faccessat(folder.get(), "a", F_OK, 0)), EIO); });
  }
  publish("changed", 2);
  EXPECT_EQ(erase(origin_ / "gone"), 0);
  readers.clear();
  EXPECT_EQ(status_of(cache_ / "changed").st_size, 2);
  EXPECT_FALSE(cache_.has("gone"));
  EXPECT_TRUE(holds(cache_, "cold", cold));
}

TEST_F(FolderOrigin, APinEndsWhenItsFileIsSeenToBeGone) {
  publish("a", 1);
  mount({"--origin-ttl", "1ms"});
  say("pin", "a");
  ASSERT_EQ(move(origin_ / "a", away_), 0);
  ASSERT_TRUE(eventually([&] { return !cache_.has("a"); }));
  ASSERT_EQ(move(away_, origin_ / "a"), 0);
  ASSERT_TRUE(eventually([&] { return cache_.get("a").has_value(); }));
  say("clear", "");
  EXPECT_EQ(cached("a"), 0);
}

TEST_F(FolderOrigin, FetchEvictsOlderFilesButNotItsOwnAndAPinKeepsThem) {
  for (const char* policy : {"lru", "lirs"}) {
    publish("old", 4 * kMiB, policy);
    publish("warm/a", 2 * kMiB, policy);
    publish("warm/deep/b", 6 * kMiB, policy);
    const std::string scan = publish("scan", 8 * kMiB, policy);
    mount({"--max-size", "5M", "--policy", policy});
    cache_.get("old");
    EXPECT_THAT(say("fetch", "warm"), HasSubstr("Left out 3 MiB")) << policy;
    EXPECT_EQ(cached("warm/a") + cached("warm/deep/b"), 5 * kMiB) << policy;
    say("clear", "warm");
    say("pin", "warm/a");
    say("fetch", "warm/a");
    EXPECT_TRUE(holds(cache_, "scan", scan));
    EXPECT_EQ(cached("warm/a"), 2 * kMiB) << policy;
    say("unpin", "warm/a");
    say("clear", "");
    EXPECT_EQ(cache_.stat("size"), 0) << policy;
  }
}

TEST_F(FolderOrigin, FetchDoesNotEvictItsOwnForBlocksThatWereReadInPart) {
  publish_many("warm", 6, kMiB);
  mount({"--max-size", "3M"});
  for (int number = 0; number < 6; ++number) {
    const std::string name = numbered("warm", number);
    read_at(open_file(cache_ / name, O_RDONLY), 0, 100);
    ASSERT_TRUE(eventually([&] { return cached(name) == kMiB; }));
  }
  say("clear", "");
  const std::uint64_t evictions = cache_.stat("evictions");
  EXPECT_THAT(say("fetch", "warm"), HasSubstr("Left out 3 MiB"));
  EXPECT_EQ(cache_.stat("evictions"), evictions);
}

TEST_F(FolderOrigin, QuotasAndWatchTakeItsPaths) {
  const std::string value = publish("team/a", 4 * kMiB);
  publish("other", kMiB);
  ASSERT_EQ(soft_link("team", origin_ / "link"), 0);
  mount();
  EXPECT_EQ(say("ls", "link/a", {"--json"}), "[\n]\n");
  say("resize", "team", {"--max-size", "2M"});
  const Process watcher = Process::spawn({lrufs_binary(), "watch", cache_ / "team", "--json"});
  ASSERT_TRUE(eventually([&] { return cache_.stat("watchers") == 1; }));
  cache_.get("other");
  EXPECT_TRUE(holds(cache_, "team/a", value));
  EXPECT_EQ(cached("team/a"), 2 * kMiB);
  EXPECT_EQ(cached("other"), kMiB);
  EXPECT_TRUE(eventually([&] {
    return watcher.out().find(R"("path":"team/a","size":1048576,"cause":"quota","by":"team/a")") !=
           std::string::npos;
  })) << watcher.out();
  struct statvfs space{};
  ASSERT_EQ(::statvfs((cache_ / "team").c_str(), &space), 0);
  EXPECT_EQ(space.f_blocks * space.f_frsize, 2 * kMiB);
  EXPECT_THAT(run_lrufs({"pin", cache_ / "absent"}).err, HasSubstr("the origin has no absent"));
}

TEST_F(FolderOrigin, AListingOfSeveralPagesOutlastsReloadsAndDeaths) {
  constexpr int kNames = 4500;
  publish("0", 0);
  for (int number = 1; number < kNames; ++number) {
    ASSERT_EQ(hard_link(origin_ / "0", origin_ / std::to_string(number)), 0);
  }
  mount({"--keep-alive"});
  std::multiset<std::string> listed;
  for (const auto& entry : std::filesystem::directory_iterator(cache_.root())) {
    listed.insert(entry.path().filename());
    if (listed.size() == 1000) say("reload", "");
    if (listed.size() == 3000) cache_.crash();
    if (listed.size() % 1000 == 0) cache_.adopt();
  }
  EXPECT_EQ(listed.size(), kNames);
  EXPECT_EQ(Names(listed.begin(), listed.end()), list(origin_));
}

// Long paths fill the table of inodes with few names.
TEST_F(FolderOrigin, TheKernelIsMadeToForgetNamesBeyondABound) {
  constexpr int kNames = 3000;
  std::string folder = "d";
  while (folder.size() < 3500) folder += '/' + std::string(250, 'n');
  const std::string value = publish(folder + "/open", 2 * kMiB);
  publish_many(folder, kNames, 0);
  mount();
  const Descriptor file = open_file(cache_ / folder / "open", O_RDONLY);
  for (int number = 0; number < kNames; ++number) ASSERT_TRUE(cache_.has(numbered(folder, number)));
  EXPECT_TRUE(eventually([&] {
    return nlohmann::json::parse(cache_.get(".lrufs/requests.json").value()).value("forget", 0) > 0;
  }));
  EXPECT_EQ(list(cache_ / folder).size(), kNames + 1);
  EXPECT_TRUE(read_all(file) == value);
}

TEST_F(FolderOrigin, AStoreBelongsToOneOrigin) {
  publish("a", 1);
  make_folder(away_);
  mount();
  cache_.get("a");
  cache_.unmount();
  EXPECT_TRUE(run_lrufs({"pack", cache_.store()}).ok());
  EXPECT_EQ(get(cache_.store() / "lrufs.format"), "lrufs store format 3\nrequires origin\n");
  for (const Args& flags : {Args{}, {"--origin", away_}}) {
    EXPECT_THAT(cache_.try_mount(flags).err,
                HasSubstr("belongs to the origin " + origin_.string()));
  }
  EXPECT_TRUE(run_lrufs({"check", cache_.store()}).ok());
  ASSERT_EQ(soft_link(origin_, cache_.scratch() / "link"), 0);
  cache_.mount({"--origin", cache_.scratch() / "link/"});
  EXPECT_EQ(cached("a"), 1);
  EXPECT_THAT(cache_.command("reload", {"--origin", away_}).err, HasSubstr("cannot change"));

  Mount ordinary;
  ordinary.unmount();
  EXPECT_THAT(ordinary.try_mount({"--origin", origin_}).err, HasSubstr("ordinary cache"));
  EXPECT_EQ(get(ordinary.store() / "lrufs.format"), "lrufs store format 3\n");
}

TEST_F(FolderOrigin, WhatCannotWorkGetsOneLineAndMountsNothing) {
  publish("file", 1);
  ASSERT_EQ(soft_link(origin_, cache_.scratch() / "link"), 0);
  const std::vector<std::pair<Args, std::string>> cases{
      {{"--origin", away_}, "No such file"},
      {{"--origin", origin_ / "file"}, "Not a directory"},
      {{"--origin", cache_.scratch()}, "overlaps the mount point"},
      {{"--origin", "https://example.invalid/data"}, "neither a folder nor an S3 address"},
      {{"--origin", cache_.scratch() / "link", "--log-file", origin_ / "log"}, "inside the origin"},
      {{"--origin-ttl", "1s"}, "needs --origin"},
      {{"--origin", origin_, "--import"}, "--import is for"},
      {{"--origin", origin_, "--group", "*"}, "only keep and quota"}};
  for (const auto& [flags, cause] : cases) {
    const Outcome outcome = cache_.try_mount(flags);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome;
    EXPECT_FALSE(cache_.mounted() || present(cache_.store())) << cause;
  }
  mount();
  EXPECT_THAT(cache_.command("reload", {"--log-file", origin_ / "log"}).err,
              HasSubstr("inside the origin"));
  EXPECT_EQ(list(origin_), Names{"file"});
  EXPECT_THAT(cache_.command("unmount", {"--export"}).err, HasSubstr("need no export"));
  EXPECT_THAT(run_lrufs({"import", origin_, cache_.root()}).err, HasSubstr("read-only"));
}

TEST_F(FolderOrigin, ThatHoldsTheMountPointUnderAnotherNameIsRefused) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can make a bind mount";
  const Scratch alias;
  ASSERT_EQ(::mount(cache_.scratch().c_str(), alias.path().c_str(), nullptr, MS_BIND, nullptr), 0);
  const Outcome outcome = cache_.try_mount({"--origin", alias.path()});
  EXPECT_EQ(::umount2(alias.path().c_str(), MNT_DETACH), 0);
  EXPECT_THAT(outcome.err, HasSubstr("overlaps the mount point"));
  EXPECT_FALSE(cache_.mounted() || present(cache_.store()));
}

}  // namespace
}  // namespace lrufs::test
