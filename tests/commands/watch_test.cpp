#include <unistd.h>

#include <csignal>

#include "tests/commands/outcomes.h"
#include "tests/commands/watching.h"

namespace lrufs::test {
namespace {

using testing::ElementsAre;

Process watch_json(const Mount& cache, const Path& folder = {}) {
  return start_watcher(cache, {lrufs_binary(), "watch", cache / folder, "--json"});
}

TEST(Watch, TellsWhatLeftWhyAndForWhichWrite) {
  const Mount cache({"--max-size", "3B", "--quota", "q/=1B", "--group", "g/"});
  const Process watcher = watch_json(cache);
  for (const char* name : {"g/1", "g/2", "q/1", "q/2", "new"}) cache.put(name, "1");
  EXPECT_EQ(cache.try_put("q/large", "12"), EFBIG);
  EXPECT_EQ(cache.try_put("huge", "1234"), EFBIG);
  EXPECT_THAT(run_lrufs({"explain", cache / "g/1"}), Prints("for       new\n"));
  ASSERT_TRUE(run_lrufs({"clear", cache / "new"}).ok());
  EXPECT_THAT(events_until(watcher, "new"),
              ElementsAre(event("evicted", "q/1", 1, "quota", "q/2"),
                          event("evicted", "g", 2, "max_size", "new"),
                          event("rejected", "q/large", 2, "quota"),
                          event("rejected", "huge", 4, "max_entry_size"),
                          event("evicted", "new", 1, "cleared")));
}

TEST(Watch, EachWatcherHearsOfItsOwnFolderByAnyName) {
  const Mount cache({"--no-default-rules"});
  for (const char* name : {"a/1", "ab/2", "b/3"}) cache.put(name, "1");
  ASSERT_EQ(error_of(::link((cache / "b/3").c_str(), (cache / "a/3").c_str())), 0);
  const Process of_a = watch_json(cache, "a");
  const Process of_b = watch_json(cache, "b");
  ASSERT_TRUE(cache.command("clear").ok());
  EXPECT_THAT(events_until(of_a, "a/3"), ElementsAre(event("evicted", "a/1", 1, "cleared"),
                                                     event("evicted", "a/3", 1, "cleared")));
  EXPECT_THAT(events_until(of_b, "b/3"), ElementsAre(event("evicted", "b/3", 1, "cleared")));
}

TEST(Watch, PrintsEscapedLinesAndEndsWithTheMount) {
  Mount cache({"--max-size", "1B"});
  Process watcher = start_watcher(cache, {lrufs_binary(), "watch", cache.root()});
  cache.put("a\nb", "1");
  cache.put("c\td", "1");
  cache.unmount();
  EXPECT_THAT(watcher.wait(), Prints("  evicted   a\\nb (1 B), to meet --max-size, for c\\td\n"));
}

TEST(Watch, AWatcherThatIsEndedIsForgotten) {
  const Mount cache({"--memory"});
  watch_json(cache).kill();
  EXPECT_TRUE(eventually([&] { return cache.stat("watchers") == 0; }));
}

TEST(Watch, AStoppedWatcherHoldsNothingUpAndIsToldHowManyLinesItLost) {
  constexpr std::uint64_t kEvictions = 1500;
  const Mount cache({"--memory", "--max-entries", "1", "--no-default-rules"});
  Path deep;  // long paths fill the queue soon
  for (int depth = 0; depth < 12; ++depth) deep /= std::string(250, 'd');
  const Process watcher = watch_json(cache);
  watcher.kill(SIGSTOP);
  for (std::uint64_t index = 1; index < kEvictions; ++index)
    cache.put(deep / std::to_string(index), "");
  for (const char* name : {"last", "stays"}) cache.put(name, "");
  watcher.kill(SIGCONT);

  std::uint64_t told = 0;
  std::uint64_t lost = 0;
  for (const nlohmann::json& line : events_until(watcher, "last")) {
    told += line.at("event") == "evicted" ? 1 : 0;
    lost += line.value("count", 0U);
  }
  EXPECT_GT(lost, 0);
  EXPECT_EQ(told + lost, kEvictions);
}

}  // namespace
}  // namespace lrufs::test
