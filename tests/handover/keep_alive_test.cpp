// --keep-alive: a daemon that dies is replaced, and only what a crash may lose is lost.
//
// Changes of the last moments may or may not outlast a kill. A test of those holds either way.

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "tests/commands/outcomes.h"
#include "tests/handover/daemons.h"

namespace lrufs::test {
namespace {

class KeepAlive : public testing::Test {
 protected:
  void SetUp() override { cache_.mount({"--keep-alive"}); }

  void sync() const { ASSERT_EQ(error_of(::fsync(open_file(cache_.root(), O_RDONLY).get())), 0); }

  static int read_error(const Descriptor& file) {
    std::array<char, 16> bytes{};
    return error_of(::pread(file.get(), bytes.data(), bytes.size(), 0));
  }

  // As `stat` and `open` show them, which the kernel may answer from its caches.
  [[nodiscard]] std::map<std::string, std::string> view_of(const Args& names) const {
    std::map<std::string, std::string> view;
    for (const std::string& name : names) {
      struct stat status{};
      if (::stat((cache_ / name).c_str(), &status) != 0) continue;
      view[name] = std::to_string(status.st_mode) + ' ' + std::to_string(status.st_size) + ' ' +
                   (S_ISREG(status.st_mode) ? cache_.get(name).value_or("a miss") : "");
    }
    return view;
  }

  Mount cache_ = Mount::prepare();
};

TEST_F(KeepAlive, DescriptorsOfAnUnfinishedFileGetEio) {
  Descriptor writer = create(cache_ / "half");
  ASSERT_EQ(write_all(writer, "half"), 0);
  Descriptor reader = open_file(cache_ / "half", O_RDONLY);
  kill_daemon(cache_);
  EXPECT_EQ(write_all(writer, "more"), EIO);
  EXPECT_EQ(error_of(::fsync(writer.get())), EIO);
  EXPECT_EQ(read_error(reader), EIO);
  EXPECT_EQ(close_file(writer), EIO);
  EXPECT_EQ(close_file(reader), EIO);
  EXPECT_FALSE(cache_.get("half"));
  cache_.put("half", "whole");
  EXPECT_EQ(cache_.get("half"), "whole");
  EXPECT_EQ(cache_.stat("size"), 5);
}

TEST_F(KeepAlive, OtherDescriptorsGoOnWithTheirLocks) {
  const std::string value = value_of("v", kMiB);
  cache_.put("unlinked", value);
  const Descriptor reader = open_file(cache_ / "unlinked", O_RDONLY);
  ASSERT_EQ(erase(cache_ / "unlinked"), 0);
  Descriptor editor = open_file(cache_ / "edited", O_RDWR | O_CREAT);
  ASSERT_EQ(error_of(::flock(editor.get(), LOCK_EX)), 0);
  for (const char* piece : {"one ", "two "}) {
    ASSERT_EQ(write_all(editor, piece) + error_of(::fsync(editor.get())), 0);
    kill_daemon(cache_);
  }
  const Descriptor other = open_file(cache_ / "edited", O_RDONLY);
  EXPECT_EQ(error_of(::flock(other.get(), LOCK_EX | LOCK_NB)), EWOULDBLOCK);
  EXPECT_EQ(write_all(editor, "three") + close_file(editor), 0);
  drop_cached_pages(reader);
  drop_cached_pages(other);
  EXPECT_TRUE(read_all(reader) == value);
  EXPECT_EQ(read_all(other), "one two three");
}

TEST_F(KeepAlive, ADescriptorGetsEioIfAndOnlyIfItsEditIsLost) {
  cache_.put("file", "old value");
  sync();
  Descriptor editor = open_file(cache_ / "file", O_RDWR);
  ASSERT_EQ(read_all(editor), "old value");
  ASSERT_EQ(write_at(editor, 0, "new"), 0);
  kill_daemon(cache_);
  const std::optional<std::string> seen = cache_.get("file");
  const bool is_lost = seen == "old value";
  EXPECT_EQ(read_error(editor), is_lost ? EIO : 0);
  EXPECT_EQ(close_file(editor), is_lost ? EIO : 0);
  reload(cache_);
  EXPECT_EQ(cache_.get("file"), seen);
  cache_.remount();
  EXPECT_EQ(cache_.get("file"), seen);
}

TEST_F(KeepAlive, TheKernelsCachesDoNotOutliveARollback) {
  reload(cache_, {"--max-entries", "7"});
  put_each(cache_, {"evicted", "removed", "renamed", "replaced", "rewritten", "chmod", "grown"});
  sync();
  const Args names{"evicted", "removed", "renamed", "replaced", "rewritten", "chmod",
                   "grown",   "target",  "new",     "newer",    "folder"};
  ASSERT_EQ(view_of(names).size(), 7);
  cache_.put("new", "new");
  ASSERT_EQ(erase(cache_ / "removed") + move(cache_ / "renamed", cache_ / "target"), 0);
  cache_.put("newer", "newer");
  ASSERT_EQ(move(cache_ / "newer", cache_ / "replaced") + append(cache_ / "grown", "more"), 0);
  cache_.put("rewritten", "rewritten");
  ASSERT_EQ(error_of(::chmod((cache_ / "chmod").c_str(), 0600)), 0);
  make_folder(cache_ / "folder");
  ASSERT_EQ(view_of(names).size(), 7);

  kill_daemon(cache_);
  // A command that may evict returns once all invalidations so far have taken effect.
  ASSERT_TRUE(cache_.command("clear", {"--older-than", "1d"}).ok());
  const auto view = view_of(names);
  EXPECT_TRUE(view.contains("target") && view.contains("replaced"));
  EXPECT_FALSE(view.contains("removed") || view.contains("renamed"));
  cache_.remount();
  EXPECT_EQ(view_of(names), view);
}

TEST_F(KeepAlive, AReusedTemporaryNameNeverLeadsToAnEarlierValue) {
  cache_.put("tmp", "first");
  sync();
  ASSERT_EQ(move(cache_ / "tmp", cache_ / "first"), 0);
  cache_.put("tmp", "second");
  kill_daemon(cache_);
  std::ignore = move(cache_ / "tmp", cache_ / "second");
  EXPECT_EQ(cache_.get("first"), "first");
  EXPECT_EQ(cache_.get("second").value_or("second"), "second");
}

TEST_F(KeepAlive, AGroupThatLostAFileCannotBeCompletedWithoutIt) {
  reload(cache_, {"--group", "group"});
  cache_.put("group/a", "1");
  sync();
  cache_.put("group/b", "2");
  kill_daemon(cache_);
  std::ignore = cache_.try_put("group/c", "3");
  EXPECT_THAT(cache_.files(), testing::AnyOf(Names{}, Names{"group/a", "group/b", "group/c"}));
}

TEST_F(KeepAlive, AnInodeNumberIsNotGivenTwice) {
  cache_.put("lost", "1");
  const ino_t lost = status_of(cache_ / "lost").st_ino;
  kill_daemon(cache_);
  cache_.put("new", "2");
  EXPECT_GT(status_of(cache_ / "new").st_ino, lost);
}

TEST_F(KeepAlive, AListingShowsEachNameOnce) {
  expect_listing_to_outlast(cache_, [&] { kill_daemon(cache_); });
}

TEST_F(KeepAlive, AnOpenThatWaitedIsAnsweredByTheNextDaemon) {
  reload(cache_, {"--atomic", "x", "--wait", "50s"});
  cache_.put("x", "value");
  sync();
  Descriptor writer = open_file(cache_ / "x", O_RDWR);
  Process reader = start_waiting_reader(cache_ / "x");
  kill_daemon(cache_);
  EXPECT_EQ(close_file(writer), 0);
  const Outcome outcome = reader.wait();
  if (kernel_can_resend()) {
    EXPECT_EQ(outcome.out, "value");
  } else {
    EXPECT_FALSE(outcome.ok());
  }
}

TEST_F(KeepAlive, ADaemonThatKeepsDyingIsGivenUpOn) {
  const Path format = cache_.store() / "lrufs.format";
  const std::string intact = get(format).value();
  put(format, "garbled");
  cache_.crash();
  EXPECT_THAT(try_open(cache_ / "any", O_RDONLY), testing::AnyOf(ENOTCONN, ECONNABORTED));
  EXPECT_TRUE(cache_.logs("garbled")) << cache_.log();
  put(format, intact);
  cache_.mount();
}

TEST_F(KeepAlive, SigtermUnmountsAfterACrashToo) {
  kill_daemon(cache_);
  const Descriptor busy = open_file(cache_ / "busy", O_RDWR | O_CREAT);
  ::kill(cache_.pid(), SIGTERM);
  ASSERT_TRUE(eventually([&] { return !is_alive(cache_.pid()); }));
  EXPECT_FALSE(cache_.mounted());
  EXPECT_THAT(write_all(busy, "x"), testing::AnyOf(ENOTCONN, ECONNABORTED));
}

TEST(KeepAliveInTheForeground, TheProcessOutlastsItsDaemonsAndPassesSigtermOn) {
  Mount cache = Mount::prepare();
  Process foreground = mount_in_foreground(cache, {"--keep-alive"});
  EXPECT_NE(cache.pid(), foreground.pid());
  kill_daemon(cache);
  reload(cache);
  kill_daemon(cache);
  foreground.kill(SIGTERM);
  EXPECT_TRUE(foreground.wait().ok());
  EXPECT_FALSE(cache.mounted());
}

TEST(KeepAliveInTheForeground, SystemdHearsFromTheProcessThatItStarted) {
  const Scratch scratch;
  const std::string path = scratch / "notify";
  const Descriptor manager(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(::bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  Mount cache = Mount::prepare();
  Process service = Process::spawn(
      {lrufs_binary(), "mount", cache.root(), "--store", cache.store(), "-f", "--keep-alive"},
      {.env = {{"NOTIFY_SOCKET", path}}});
  std::array<char, 100> state{};
  ASSERT_TRUE(
      eventually([&] { return ::recv(manager.get(), state.data(), 99, MSG_DONTWAIT) > 0; }));
  EXPECT_EQ(state.data(), "READY=1\nMAINPID=" + std::to_string(service.pid()));
  cache.adopt();
  cache.unmount();
  EXPECT_TRUE(service.wait().ok());
}

TEST(KeepAliveByReload, ItCanBeSwitchedOnWhileMounted) {
  if (!kernel_can_resend()) GTEST_SKIP() << "that needs Linux 6.9";
  Mount cache;
  reload(cache, {"--keep-alive"});
  kill_daemon(cache);
  cache.put("a", "1");
  cache.unmount();
  EXPECT_FALSE(cache.mounted());
}

TEST_F(KeepAlive, FolderThatWasFilledAcrossACrashIsCompleteOrAbsent) {
  for (const std::string folder : {"fresh", "synced-before-b", "synced-amid-b", "fresh-held",
                                   "synced-before-b-held", "synced-amid-b-held"}) {
    Gate begun;
    Gate killed;
    Process job = Process::fork([&] {
      cache_.put(folder + "/a", "1");
      if (folder.starts_with("synced-before-b")) sync();
      Descriptor second = create(cache_ / folder / "b");
      if (folder.starts_with("synced-amid-b")) sync();
      // A copy holds back the release, as if the daemon had not come to it yet.
      const Descriptor copy(folder.ends_with("held") ? ::dup(second.get()) : -1);
      if (write_all(second, "1") != 0 || close_file(second) != 0) return 1;
      begun.open();
      killed.wait();
      // As tar does, it makes the folder again if that is gone.
      return eventually([&] { return cache_.try_put(folder + "/c", "1") == 0; }) ? 0 : 1;
    });
    ASSERT_TRUE(begun.wait());
    kill_daemon(cache_);
    killed.open();
    ASSERT_TRUE(job.wait().ok());
    const auto is_right = "d=" + folder + "; test ! -d $d || test $(ls $d | wc -l) = 3";
    EXPECT_TRUE(eventually([&] { return cache_.shell(is_right).ok(); })) << folder;
  }
}

TEST_F(KeepAlive, FolderThatACrashHasLostIsRememberedByTheDaemonAfterTheNext) {
  for (const std::string folder : {"killed", "reloaded"}) {
    cache_.put(folder + "/a", "1");
    kill_daemon(cache_);
    folder == "killed" ? kill_daemon(cache_) : reload(cache_);
    const auto add_second = [&] { return cache_.try_put(folder + "/b", "1") == 0; };
    ASSERT_TRUE(Process::fork([&] { return eventually(add_second) ? 0 : 1; }).wait().ok());
    EXPECT_TRUE(eventually([&] { return cache_.has(folder + "/a") == cache_.has(folder + "/b"); }))
        << folder;
  }
}

TEST_F(KeepAlive, CloseByAChildIsRememberedWhenTheJournalIsWrittenAnew) {
  Gate begun;
  Gate killed;
  Process job = Process::fork([&] {
    cache_.put("folder/a", "1");
    const Descriptor second = create(cache_ / "folder/b");
    Process child = Process::fork([&] { return write_all(second, "1"); }, Inherit::kDescriptors);
    if (!child.wait().ok()) return 1;
    begun.open();
    killed.wait();
    return eventually([&] { return cache_.try_put("folder/c", "1") == 0; }) ? 0 : 1;
  });
  ASSERT_TRUE(begun.wait());
  reload(cache_);
  kill_daemon(cache_);
  killed.open();
  ASSERT_TRUE(job.wait().ok());
  EXPECT_TRUE(eventually(
      [&] { return cache_.shell("test ! -d folder || test $(ls folder | wc -l) = 3").ok(); }));
}

}  // namespace
}  // namespace lrufs::test
