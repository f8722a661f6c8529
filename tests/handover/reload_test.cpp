// `lrufs reload`: all that is open goes on under the new daemon.

#include <sys/file.h>
#include <sys/mman.h>
#include <nlohmann/json.hpp>

#include "fs/daemon/handover/terms.h"
#include "tests/commands/outcomes.h"
#include "tests/commands/watching.h"
#include "tests/handover/daemons.h"

namespace lrufs::test {
namespace {

TEST(Reload, HalfWrittenFilesAreFinishedAfterwards) {
  Mount cache({"--group", "group"});
  const std::string value = value_of("v", 3 * kMiB);
  make_folder(cache / "group");
  std::vector<Descriptor> files;
  files.push_back(create(cache / "alone"));
  files.push_back(create(cache / "group/member"));
  for (std::size_t offset = 0; offset < value.size(); offset += kMiB) {
    for (const Descriptor& file : files) ASSERT_EQ(write_all(file, value.substr(offset, kMiB)), 0);
    reload(cache);
  }
  for (Descriptor& file : files) EXPECT_EQ(close_file(file), 0);
  EXPECT_EQ(cache.stat("puts"), 2);
  cache.remount();
  EXPECT_TRUE(holds(cache, "alone", value));
  EXPECT_TRUE(holds(cache, "group/member", value));
}

TEST(Reload, AHalfWrittenFileIsStillUnfinished) {
  Mount cache;
  Descriptor file = create(cache / "half");
  ASSERT_EQ(write_all(file, "half"), 0);
  reload(cache);
  cache.crash();
  file.reset();
  cache.mount();
  EXPECT_FALSE(cache.has("half"));
}

TEST(Reload, FilesWithoutANameGoOnAndAreFreedAtTheirLastClose) {
  Mount cache;
  const std::string value = value_of("v", kMiB);
  cache.put("read", value);
  Descriptor reader = open_file(cache / "read", O_RDONLY);
  Descriptor scratch = open_file(cache / "scratch", O_RDWR | O_CREAT);
  ASSERT_EQ(write_all(scratch, "one "), 0);
  ASSERT_EQ(erase(cache / "read") + erase(cache / "scratch"), 0);
  reload(cache);
  ASSERT_EQ(write_all(scratch, "two"), 0);
  reload(cache);
  drop_cached_pages(reader);
  drop_cached_pages(scratch);
  EXPECT_TRUE(read_at(reader, 0, 2 * kMiB) == value);
  EXPECT_EQ(read_at(scratch, 0, 100), "one two");
  EXPECT_GE(cache.stat("size"), kMiB);
  EXPECT_EQ(close_file(reader) + close_file(scratch), 0);
  EXPECT_EQ(cache.stat("size"), 0);
  cache.unmount();
  EXPECT_TRUE(run_lrufs({"check", cache.store()}).ok());
}

TEST(Reload, ARejectedFileStaysRejected) {
  Mount cache({"--max-size", "10B"});
  Descriptor file = create(cache / "big");
  ASSERT_EQ(write_all(file, std::string(11, 'x')), EFBIG);
  reload(cache);
  EXPECT_EQ(write_at(file, 0, "x"), EFBIG);
  EXPECT_EQ(close_file(file), EFBIG);
  EXPECT_FALSE(cache.has("big"));
}

TEST(Reload, LocksAndMappingsGoOn) {
  Mount cache;
  cache.put("file", "old value");
  const Descriptor locked = open_file(cache / "file", O_RDONLY);
  ASSERT_EQ(error_of(::flock(locked.get(), LOCK_EX)), 0);
  {
    const Mapping mapping(cache / "file", 9);
    std::ranges::copy(std::string("new"), mapping.data());
    reload(cache);
    std::ranges::copy(std::string("VALUE"), mapping.data() + 4);
    EXPECT_EQ(error_of(::msync(mapping.data(), 9, MS_SYNC)), 0);
  }
  const Descriptor other = open_file(cache / "file", O_RDONLY);
  EXPECT_EQ(error_of(::flock(other.get(), LOCK_EX | LOCK_NB)), EWOULDBLOCK);
  drop_cached_pages(other);
  EXPECT_EQ(read_all(other), "new VALUE");
}

TEST(Reload, AListingShowsEachNameOnce) {
  Mount cache;
  expect_listing_to_outlast(cache, [&] { reload(cache); });
}

TEST(Reload, OpensKeepWaitingForTheWholeValue) {
  Mount cache({"--atomic", "x", "--wait", "50s"});
  Descriptor file = create(cache / "x");
  ASSERT_EQ(write_all(file, "one "), 0);
  Process reader = start_waiting_reader(cache / "x");
  Process killed = start_waiting_reader(cache / "x");
  reload(cache);
  reload(cache);
  killed.kill();
  EXPECT_EQ(killed.wait().status, 128 + SIGKILL);
  ASSERT_EQ(write_all(file, "two"), 0);
  file.reset();
  EXPECT_EQ(reader.wait().out, "one two");
}

TEST(Reload, OpenFilesAreNotEvictedAndVictimsStillVanish) {
  Mount cache({"--max-entries", "3"});
  put_each(cache, {"open", "b", "c"});
  const Descriptor file = open_file(cache / "open", O_RDONLY | O_NOATIME);
  reload(cache, {"--max-entries", "2"});
  cache.put("d", "4");
  EXPECT_FALSE(cache.has("b"));
  EXPECT_FALSE(cache.has("c"));
  EXPECT_EQ(cache.files(), (Names{"open", "d"}));
}

TEST(Reload, GivenFlagsReplaceTheOldOnesAndTheOthersStay) {
  Mount cache({"--max-size", "1M", "--keep", "a", "--atomic", "x", "--log-level", "debug"});
  ASSERT_TRUE(cache.command("resize", {"--max-size", "2B"}).ok());
  reload(cache);
  put_each(cache, {"a", "b", "c"});
  EXPECT_EQ(cache.files(), (Names{"a", "c"}));

  put(cache.scratch() / "rules", "keep c\n");
  ASSERT_TRUE(
      run_lrufs({"reload", cache.root(), "--rules", "rules"}, {.folder = cache.scratch()}).ok());
  cache.adopt();
  put_each(cache, {"d", "e"});
  EXPECT_EQ(cache.files(), (Names{"c", "e"}));
  cache.unmount();
  EXPECT_THAT(cache.log(), testing::HasSubstr("debug: removed d"));
}

TEST(Reload, StatisticsStay) {
  Mount cache({"--max-entries", "2", "--split", "*"});
  put_each(cache, {"f/a", "f/b", "c"});
  ASSERT_TRUE(cache.get("f/b"));
  const nlohmann::json before = cache.stats();
  const Descriptor rules = open_file(cache / ".lrufs/rules", O_RDONLY);
  reload(cache, {"--keep", "other"});
  const nlohmann::json after = cache.stats();
  for (const char* key : {"hits", "puts", "evictions", "size", "entries"}) {
    EXPECT_EQ(after.at(key), before.at(key)) << key;
  }
  EXPECT_EQ(after.at("evictions"), 1);
  EXPECT_THAT(run_lrufs({"explain", cache / "f/a"}), Prints("evicted"));
  EXPECT_THAT(read_all(rules), testing::HasSubstr("split *"));
}

TEST(Reload, AWatchGoesOn) {
  Mount cache({"--max-entries", "1"});
  Process watch = Process::spawn({lrufs_binary(), "watch", cache.root()});
  const auto shows_an_eviction_of = [&](const std::string& name) {
    return eventually([&] {
      put_each(cache, {name, "next"});
      return watch.out().find(name) != std::string::npos;
    });
  };
  ASSERT_TRUE(shows_an_eviction_of("before"));
  reload(cache);
  EXPECT_TRUE(shows_an_eviction_of("afterwards"));
  cache.unmount();
  EXPECT_TRUE(watch.wait().ok());
}

TEST(Reload, AWatchShowsWhatTheReloadEvicts) {
  Mount cache;
  put_each(cache, {"beside", "folder/a", "folder/b", "last"});
  Process watch = start_watcher(cache, {lrufs_binary(), "watch", cache / "folder", "--json"});
  reload(cache, {"--max-entries", "1"});
  Args paths;
  for (const nlohmann::json& event : events_until(watch, "folder/b"))
    paths.push_back(event["path"]);
  EXPECT_THAT(paths, testing::ElementsAre("folder/a", "folder/b"));
  EXPECT_EQ(cache.stat("watchers"), 1);
}

TEST(Reload, TheOldDaemonGoesOnIfTheNewOneFails) {
  Mount cache;
  const std::string value = value_of("v", 2 * kMiB);
  cache.put("unlinked", value);
  const Descriptor reader = open_file(cache / "unlinked", O_RDONLY);
  ASSERT_EQ(erase(cache / "unlinked"), 0);
  Descriptor writer = create(cache / "half");
  ASSERT_EQ(write_all(writer, "one "), 0);

  // These fail in the command, in the new daemon, and only once that has loaded the store.
  EXPECT_THAT(cache.command("reload", {"--keep", "a["}), Refuses(2, "a["));
  EXPECT_THAT(cache.command("reload", {"--max-size", "lots"}), Refuses(2, "lots"));
  EXPECT_THAT(cache.command("reload", {"--max-size", "10"}), Refuses(1, "add a unit"));
  EXPECT_THAT(cache.command("reload", {"--quota", "pip=5"}), Refuses(1, "add a unit"));

  EXPECT_EQ(cache.stat("pid"), cache.pid());
  EXPECT_EQ(cache.stat("max_size"), 5 * kGiB);
  ASSERT_EQ(write_all(writer, "two") + close_file(writer), 0);
  drop_cached_pages(reader);
  EXPECT_TRUE(read_all(reader) == value);
  reload(cache);
  EXPECT_EQ(cache.get("half"), "one two");
}

TEST(Reload, RefusesWhatCannotBeHandedOver) {
  Mount cache;
  const std::vector<std::pair<Args, std::string>> refusals{
      {{"-o", "noexec"}, "kernel option noexec"},
      {{"--xattr"}, "--xattr"},
      {{"--memory"}, "--memory"},
      {{"--store", cache.scratch() / "other"}, "the store"},
      {{"--log-file", cache.scratch() / "absent/log"}, "cannot write the log"}};
  for (const auto& [flags, cause] : refusals) {
    EXPECT_THAT(cache.command("reload", flags), Refuses(1, cause));
  }
  EXPECT_EQ(cache.stat("pid"), cache.pid());
  reload(cache, {"--store", cache.store(), "-o", "rw"});
  for (const char* flag : {"--foreground", "--import", "--force", "--nonempty", "-oimport"}) {
    const Outcome refused = cache.command("reload", {flag});
    EXPECT_EQ(refused.status, 2) << flag;
    EXPECT_NE(refused.err.find("only for 'lrufs mount'"), std::string::npos) << refused;
  }

  const Mount in_memory({"--memory"});
  EXPECT_THAT(in_memory.command("reload"), Refuses(1, "--memory"));
}

TEST(Reload, AProcessInTheForegroundLastsAsLongAsTheMount) {
  Mount cache = Mount::prepare();
  Process foreground = mount_in_foreground(cache, {});
  reload(cache);
  reload(cache);
  cache.put("a", "1");
  EXPECT_TRUE(foreground.running());
  foreground.kill(SIGTERM);
  EXPECT_TRUE(foreground.wait().ok());
  EXPECT_FALSE(cache.mounted());
}

TEST(HandedOverState, Version1IsReadWithoutWhatALaterReleaseHasAdded) {
  using namespace std::string_literals;
  const std::string unknown_record = "\x7f\x02hi";
  const std::string terms = "\x30\x15\x01\x04/mnt\x2a\x00\x01\x07--xattr\x00\x01\x02\x03"s;
  const auto read = handover::read_terms(unknown_record + terms);
  ASSERT_TRUE(read);
  EXPECT_EQ(read->mount_point, "/mnt");
  EXPECT_EQ(read->device, 42);
  EXPECT_EQ(read->flags, Args{"--xattr"});
}

TEST(HandedOverState, ANewerVersionIsRefused) {
  std::string terms;
  records::append(terms, handover::Terms{.version = handover::kStateVersion + 1});
  EXPECT_THAT(handover::read_terms(terms).error().message, testing::HasSubstr("newer release"));
}

TEST(Reloading, NamesTheRulesThatItDrops) {
  for (const char* option : {"rw", "ro"}) {
    Mount cache({"--keep", "a", "--quota", "b=1M", "-o", option});
    const Outcome reloaded = cache.command("reload", {"--keep", "a"});
    cache.adopt();
    EXPECT_TRUE(reloaded.ok());
    EXPECT_THAT(reloaded.err, testing::HasSubstr("dropped 'quota b=")) << option;
  }
}

}  // namespace
}  // namespace lrufs::test
