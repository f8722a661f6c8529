// Writers that die or hang, and files that are open when the daemon ends.

#include <sys/resource.h>
#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

constexpr int kNewFile = O_WRONLY | O_CREAT | O_TRUNC;

void kill_midway(const Path& path, int flags, int signal = SIGKILL) {
  Process writer = hanging_writer(path, flags, "half");
  writer.kill(signal);
  EXPECT_EQ(writer.wait().status, 128 + signal);
}

// Whether the name goes, in listings and then in the kernel's cache.
bool is_removed(const Mount& cache, const std::string& name) {
  return !cache.files().contains(name) && eventually([&] { return !cache.has(name); });
}

TEST(KilledWriter, LosesItsNewFileWhateverTheSignal) {
  const Mount cache;
  for (const int signal : {SIGKILL, SIGTERM, SIGUSR1}) {
    kill_midway(cache / "value", kNewFile, signal);
    EXPECT_TRUE(is_removed(cache, "value")) << signal;
  }
  EXPECT_EQ(cache.stat("size"), 0U);
  EXPECT_EQ(cache.stat("puts"), 0U);
}

TEST(KilledWriter, LosesAFileThatOneThreadOpenedAndAnotherWrote) {
  const Mount cache;
  for (int turn = 0; turn < 20; ++turn) {
    Process::fork([&] {
      Descriptor file;
      std::thread([&] { file = create(cache / "value"); }).join();
      std::thread([&] { return write_all(file, "half") + ::raise(SIGKILL); }).detach();
      return ::pause();
    }).wait();
    ASSERT_TRUE(is_removed(cache, "value")) << turn;
  }
}

TEST(KilledWriter, LosesTheFileItWasReplacing) {
  const Mount cache;
  cache.put("value", "old");
  kill_midway(cache / "value", kNewFile);
  EXPECT_TRUE(is_removed(cache, "value"));
}

TEST(KilledWriter, LosesAFileThatItOnlyOpened) {
  const Mount cache;
  Process writer = hanging_writer(cache / "value", kNewFile, "");
  writer.kill();
  writer.wait();
  EXPECT_TRUE(is_removed(cache, "value"));
}

TEST(KilledWriter, EvictsNothing) {
  const Mount cache({"--max-size", "4"});
  put_each(cache, {"a", "b"}, 2);
  kill_midway(cache / "value", kNewFile);
  EXPECT_EQ(cache.files(), (Names{"a", "b"}));
}

TEST(KilledWriter, LeavesDatabasesLogsFinishedAndKeptFiles) {
  const Mount cache({"--keep", "kept"});
  cache.put("finished", "12345678");
  kill_midway(cache / "database", O_RDWR | O_CREAT);
  kill_midway(cache / "log", O_WRONLY | O_CREAT | O_APPEND);
  kill_midway(cache / "finished", O_WRONLY);
  kill_midway(cache / "kept", kNewFile);
  for (const char* name : {"database", "log", "kept"}) EXPECT_EQ(cache.get(name), "half") << name;
  EXPECT_EQ(cache.get("finished"), "half5678");
}

TEST(KilledWriter, LeavesAFileThatItHadSynced) {
  const Mount cache;
  Process::fork([&] {
    const Descriptor file = create(cache / "value");
    return write_all(file, "whole") + ::fsync(file.get()) + ::raise(SIGKILL);
  }).wait();
  EXPECT_EQ(cache.get("value"), "whole");
}

TEST(KilledWriter, LosesAFileThatAnotherProcessHadSynced) {
  const Mount cache;
  Process writer = hanging_writer(cache / "value", kNewFile, "half");
  for (const int flags : {O_RDONLY, O_WRONLY}) {
    EXPECT_EQ(error_of(::fsync(open_file(cache / "value", flags).get())), 0);
  }
  writer.kill();
  writer.wait();
  EXPECT_TRUE(is_removed(cache, "value"));
}

TEST(KilledWriter, LeavesADownloadThatIsNamedAsPartial) {
  const Mount cache;
  for (const char* name : {"x.rpm.part", "x.partial", "x.incomplete"}) {
    kill_midway(cache / name, kNewFile);
    EXPECT_EQ(cache.get(name), "half") << name;
  }
}

TEST(KilledWriter, LosesItsNameAtOnceAndItsReadersGetAnError) {
  const Mount cache;
  Process writer = hanging_writer(cache / "value", kNewFile, "half");
  const Descriptor reader = open_file(cache / "value", O_RDONLY);
  writer.kill();
  writer.wait();
  EXPECT_EQ(cache.get("value"), std::nullopt);
  drop_cached_pages(reader);
  char byte = 0;
  EXPECT_EQ(error_of(::read(reader.get(), &byte, 1)), EIO);
  EXPECT_TRUE(is_removed(cache, "value"));
}

TEST(KilledWriter, ChildThatWroteSpoilsTheFileThoughItsParentClosesIt) {
  const Mount cache;
  Descriptor file = create(cache / "value");
  Process::fork([&] { return write_all(file, "half") + ::raise(SIGKILL); }, Inherit::kDescriptors)
      .wait();
  file.reset();
  EXPECT_TRUE(is_removed(cache, "value"));
}

TEST(KilledWriter, ChildThatOnlyInheritedTheDescriptorSpoilsNothing) {
  const Mount cache;
  Descriptor file = create(cache / "value");
  ASSERT_EQ(write_all(file, "whole"), 0);
  Process::fork([] { return ::raise(SIGKILL); }, Inherit::kDescriptors).wait();
  EXPECT_EQ(close_file(file), 0);
  EXPECT_EQ(cache.get("value"), "whole");
}

TEST(KilledWriter, ShellRedirectionOfAKilledProgramLeavesNoFile) {
  const Mount cache;
  EXPECT_EQ(cache.shell("sh -c 'echo half; kill -9 $$' >value; exit").status, 128 + SIGKILL);
  EXPECT_TRUE(is_removed(cache, "value"));
}

TEST(ExitingWriter, KeepsItsFileWithoutClosingWhateverItsStatusAndThreads) {
  const Mount cache;
  const Outcome outcome = Process::fork([&] {
                            for (int i = 0; i < 4; ++i) std::thread(::pause).detach();
                            Descriptor file = create(cache / "value");
                            EXPECT_EQ(write_all(file, "whole"), 0);
                            file.release();
                            return 9;
                          }).wait();
  EXPECT_EQ(outcome.status, 9);
  EXPECT_EQ(cache.get("value"), "whole");
}

TEST(HangingWriter, HoldsUpNoOtherFile) {
  const Mount cache({"--max-size", "8"});
  const Process writer = hanging_writer(cache / "stuck", kNewFile, "half");
  writer.kill(SIGSTOP);
  put_fillers(cache, 50);
  EXPECT_TRUE(holds(cache, "filler49", value_of("filler49", 1)));
  EXPECT_TRUE(cache.command("clear").ok());
  EXPECT_EQ(cache.files(), Names{"stuck"});
  EXPECT_EQ(cache.get("stuck"), "half");
}

TEST(UnfinishedFile, IsGoneAfterACrashWhileFinishedOnesAreWhole) {
  Mount cache;
  cache.put("replaced", "old");
  Descriptor fresh = create(cache / "fresh");
  Descriptor replaced = create(cache / "replaced");
  Descriptor synced = create(cache / "synced");
  for (const Descriptor* file : {&fresh, &replaced, &synced}) {
    ASSERT_EQ(write_all(*file, value_of("value", 300'000)), 0);
  }
  ASSERT_EQ(error_of(::fsync(synced.get())), 0);
  cache.crash();
  for (Descriptor* file : {&fresh, &replaced, &synced}) file->reset();
  cache.mount();
  EXPECT_EQ(cache.files(), Names{"synced"});
  EXPECT_TRUE(holds(cache, "synced", value_of("value", 300'000)));
  EXPECT_EQ(cache.stat("size"), 300'000U);
}

TEST(UnfinishedFile, ThatWasJustClosedSurvivesAnUnmount) {
  Mount cache;
  for (int turn = 0; turn < 5; ++turn) {
    cache.put("value", std::to_string(turn));
    cache.remount();
    EXPECT_EQ(cache.get("value"), std::to_string(turn));
  }
}

}  // namespace
}  // namespace lrufs::test
