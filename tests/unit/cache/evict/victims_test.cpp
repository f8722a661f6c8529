// Whom eviction passes over for running programs, and that it ends.

#include <gmock/gmock.h>

#include "tests/unit/cache/jobs_fixture.h"

namespace lrufs::cache {
namespace {

class Running : public JobsTest, public testing::WithParamInterface<policy::Policy> {
 protected:
  Running() { config.policy = GetParam(); }

  // Under LIRS too, these push out all that is not protected.
  void turn_over(pid_t process) {
    for (const std::string& path : others(30)) {
      write(process, {path});
      as(process, [&] {
        for (const char* again : {"x", "y"}) ASSERT_TRUE(put(again, 0) && hit(path));
      });
    }
  }
  void turn_over() {
    const pid_t process = processes->start();
    turn_over(process);
    processes->exit(process);
  }
};

INSTANTIATE_TEST_SUITE_P(Policies, Running,
                         testing::Values(policy::Policy::kLru, policy::Policy::kLirs));

TEST_P(Running, ProgramKeepsItsFolderGroupAndStemUntilItExits) {
  mount({.max_size = 120});
  job({"env/a", "env/b", "models--m/a", "db", "db-wal"});
  const pid_t program = reader_of({"env/a", "models--m/a", "db"});
  turn_over();
  EXPECT_TRUE(has("env/b") && has("models--m/a") && has("db-wal"));
  EXPECT_THAT(explain("env/b").holders,
              testing::ElementsAre(testing::Field(&Holder::pid, program)));
  expect_sums_to_be_true();
  processes->exit(program);
  turn_over();
  EXPECT_FALSE(has("env") || has("models--m") || has("db"));
}

TEST_P(Running, ProgramsOwnWritesAndCommandsGoByThePlainOrder) {
  mount({.max_size = 100});
  job({"first/a", "first/b", "second/a", "second/b"});
  reader_of({"first/a"});
  const pid_t program = reader_of({"second/a"});
  turn_over();
  turn_over(program);
  EXPECT_TRUE(has("first") && !has("second"));
  ASSERT_TRUE(command([](Admin& admin) { return admin.resize({.max_size = 5}); }));
  EXPECT_FALSE(has("first"));
}

TEST_P(Running, FolderThatTwoProgramsUseIsSafeFromEithersWrites) {
  mount({.max_size = 100});
  job({"env/a", "env/b"});
  for (const pid_t program : {reader_of({"env/a"}), reader_of({"env/a"})}) turn_over(program);
  EXPECT_TRUE(has("env/b"));
}

TEST_P(Running, HeldFolderLeavesWholeRatherThanRefuseAWrite) {
  mount({.max_size = 100});
  job({"env/a", "env/b"});
  reader_of({"env/a"});
  EXPECT_TRUE(put("large", 90));
  EXPECT_EQ(order(), Paths{"large"});
}

TEST_P(Running, FolderThatIsBeingFilledLosesFilesToOthersOnlyWhenNothingElseCanLeave) {
  mount({.max_size = 100});
  writer_of({"v/0", "v/1", "v/2", "v/3", "v/4", "v/5", "v/6", "v/7"});
  turn_over();
  EXPECT_EQ(node("v").directory().sums().total.entries, 8U);
  EXPECT_FALSE(parts().inference.warning());
  ASSERT_TRUE(put("large", 30));
  EXPECT_EQ(node("v").directory().sums().total.entries, 7U);
  EXPECT_TRUE(parts().inference.warning());
  expect_sums_to_be_true();
}

TEST_P(Running, OpenFileWithAnotherNameInTheOnlyVictimEndsTheEviction) {
  mount({.max_size = 100});
  job({"lib"});
  const pid_t process = processes->start();
  as(process, [&] { ASSERT_TRUE(link("lib", "env/lib") && put("env/data", 60)); });
  processes->exit(process);
  ASSERT_TRUE(open_file("lib", O_RDONLY));
  EXPECT_TRUE(put("new", 60));
  EXPECT_TRUE(has("lib") && !has("env"));
}

using Holds = JobsTest;

TEST_F(Holds, BeyondHalfOfTheLimitOrQuotaTheLeastRecentlyUsedLeave) {
  mount({.max_size = 1000}, "quota /q/=100B");
  for (const char* model : {"a", "b", "c", "d"}) {
    const std::string folder = std::string("q/") + model;
    job({folder + "/0", folder + "/1"});
    reader_of({folder + "/0"});
  }
  for (const std::string& path : others(20)) job({"q/" + path});
  EXPECT_TRUE(!has("q/a") && !has("q/b") && has("q/c") && has("q/d"));
}

TEST_F(Holds, AJobsOwnFoldersDoNotCountAgainstAnotherPrograms) {
  mount({.max_size = 100});
  job({"env/a", "env/b"});
  reader_of({"env/a"});
  const pid_t installer = processes->start();
  for (const std::string& name : others(30)) write(installer, {"models--" + name + "/weights"});
  EXPECT_TRUE(has("env/b"));
}

TEST_F(Holds, ProgramIsSafeFromAgeAndAShortDisk) {
  mount({.max_age_ms = 5000});
  job({"env/a", "env/b", "old"});
  const pid_t program = reader_of({"env/a"});
  end_go();
  run_until([&] { return !has("old"); });
  parts().free_disk(1U << 20U);
  finish_work();
  EXPECT_TRUE(has("env/b"));
  processes->exit(program);
  pass_seconds(1);
  run_until([&] { return !has("env"); });
}

TEST_F(Holds, ValueThatWasJustLookedAtIsNotSafeFromAge) {
  mount({.max_age_ms = 60'000}, "pointer *.index *.value");
  job({"a.value", "old"});
  pass_seconds(59);
  parts().dependencies.seen(node("a.value"));
  pass_seconds(2);
  run_until([&] { return !has("old"); });
  EXPECT_FALSE(has("a.value"));
}

TEST_F(Holds, ProcessThatCannotBeSeenKeepsItsFolderForAWhile) {
  mount({.max_size = 100});
  job({"env/a", "env/b"});
  as(0, [&] { ASSERT_TRUE(hit("env/a")); });
  pass_seconds(1800);
  write(0, others(20));
  EXPECT_TRUE(has("env/b"));
  pass_seconds(1801);
  write(0, others(1));
  EXPECT_FALSE(has("env"));
}

TEST_F(Holds, LastThroughAReload) {
  mount({.max_size = 100});
  job({"env/a", "env/b", "db", "db-wal"});
  reader_of({"env/a", "db"});
  const std::string state = cache->suspend().value();
  cache.reset();
  processes->forget_daemon();
  cache = Cache::open(config, *this, {state}).value();
  cache->start();
  job(others(20));
  EXPECT_TRUE(has("env/b") && has("db-wal"));
}

TEST_F(Holds, FolderStandsInLineAsOneInALaterGoAndThenLosesFilesSingly) {
  mount({.max_size = 50});
  job({"flat/a", "flat/b", "flat/c", "x", "y"});
  end_go();
  const pid_t writer = writer_of({"flat/d", "flat/e"});
  EXPECT_EQ(order(), Paths{"flat"});
  write(writer, {"flat/f"});
  EXPECT_EQ(order(), (Paths{"flat/b", "flat/c", "flat/d", "flat/e", "flat/f"}));
}

TEST_F(Holds, AJobThatStalledWhileOthersWroteKeepsItsFirstFiles) {
  mount({.max_size = 100});
  const pid_t unpacker = writer_of({"sdk/0", "sdk/1"});
  job(others(30));
  write(unpacker, {"sdk/2", "sdk/3"});
  EXPECT_TRUE(has("sdk/0") && has("sdk/1"));
  write(unpacker, {"sdk/4", "sdk/5", "sdk/6", "sdk/7"});
  EXPECT_FALSE(has("sdk/0"));
  expect_sums_to_be_true();
}

TEST_F(Holds, TwoJobsThatFillFoldersEachLoseTheirOwnOldestFiles) {
  mount({.max_size = 40});
  const pid_t first = writer_of({"a/0", "a/1"});
  const pid_t second = writer_of({"b/0", "b/1"});
  write(second, {"b/2"});
  EXPECT_TRUE(has("a/0") && !has("b/0"));
  write(first, {"a/2"});
  EXPECT_EQ(order(), (Paths{"a/1", "b/1", "b/2", "a/2"}));
}

}  // namespace
}  // namespace lrufs::cache
