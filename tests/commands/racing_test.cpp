#include <list>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

// Starts all at once. Gives the index of the one that mounts, after it has unmounted that again.
std::size_t sole_winner(const Mount& cache, const std::vector<Args>& commands) {
  std::list<Process> racers;
  for (Args command : commands) {
    command.insert(command.begin(), lrufs_binary());
    racers.push_back(Process::spawn(command));
  }
  // One in the foreground runs on if it wins.
  EXPECT_TRUE(eventually([&] {
    return std::ranges::all_of(racers, [](const Process& racer) {
      return !racer.running() || racer.out().starts_with("Mounted");
    });
  }));
  EXPECT_EQ(cache.try_put("x", "1"), 0);
  EXPECT_TRUE(cache.command("unmount").ok());
  EXPECT_FALSE(cache.mounted()) << "mounts were stacked";
  EXPECT_EQ(list(cache.root()), Names{});

  std::vector<std::size_t> winners;
  for (std::size_t index = 0; Process & racer : racers) {
    const Outcome outcome = racer.wait();
    if (outcome.ok()) {
      winners.push_back(index);
    } else {
      EXPECT_THAT(outcome, Refuses(1, "already mounted"));
    }
    ++index;
  }
  EXPECT_EQ(winners.size(), 1U);
  return winners.at(0);
}

void race_with_three_stores(const Mount& cache) {
  const auto store = [&](std::size_t index) { return cache.scratch() / std::to_string(index); };
  const std::size_t winner = sole_winner(cache, {{"mount", cache.root(), "--store", store(0)},
                                                 {"mount", cache.root(), "--store", store(1), "-f"},
                                                 {store(2), cache.root(), "-o", "max_size=1M"}});
  for (std::size_t index = 0; index < 3; ++index) EXPECT_EQ(present(store(index)), index == winner);
}

TEST(RacingMounts, OneMakesTheFolderAndTheOthersMakeNoStore) {
  const Mount cache = Mount::prepare({.root = "new/mnt"});
  std::filesystem::remove_all(cache.scratch() / "new");
  race_with_three_stores(cache);
}

TEST(RacingMounts, OneRecoversADeadMount) {
  Mount cache({"--memory"});
  cache.crash();
  race_with_three_stores(cache);
}

TEST(RacingMounts, OnlyTheWinnersLimitReachesASharedStore) {
  Mount cache = Mount::prepare();
  std::vector<Args> commands;
  for (const char* size : {"1M", "2M", "3M"}) {
    commands.push_back({"mount", cache.root(), "--store", cache.store(), "--max-size", size});
  }
  const std::size_t winner = sole_winner(cache, commands);
  cache.mount();
  EXPECT_EQ(cache.stat("max_size"), (winner + 1) * kMiB);
}

}  // namespace
}  // namespace lrufs::test
