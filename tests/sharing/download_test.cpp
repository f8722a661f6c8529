#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "tests/sharing/fleet.h"

namespace lrufs::test {
namespace {

// What happens while a download is under way.
class Downloading : public Fleet {
 protected:
  // Past 2 MiB its downloads take seconds, unless the test releases the front.
  Mount& machine_with_slow_downloads(const Args& flags = {}) {
    return watched_machine(flags, [](const Seen& request, Reply& reply) {
      if (request.is_download()) reply.slow_at = 2 * kMiB;
    });
  }
  Process start_download(const Mount& mount, const std::string& path) {
    const std::size_t before = downloads();
    Process reader = Process::spawn({"cat", mount / path});
    EXPECT_TRUE(eventually([&] { return downloads() > before; }));
    return reader;
  }
};

TEST_F(Downloading, ADownloadHoldsUpNoOtherFileAndItsReaderCanBeKilled) {
  const std::string value = value_of("a", 4 * kMiB);
  publish("a.obj", value);
  publish("b.obj", "value");
  Mount& mount = machine_with_slow_downloads();
  Process reader = start_download(mount, "a.obj");
  mount.put("local", "value");
  EXPECT_EQ(mount.get("local"), "value");
  EXPECT_EQ(mount.get("b.obj"), "value");
  EXPECT_EQ(mount.files(), (Names{"b.obj", "local"}));

  reader.kill();
  EXPECT_EQ(reader.wait().status, 128 + SIGKILL);
  front().release();
  EXPECT_TRUE(mount.get("a.obj") == value);
}

TEST_F(Downloading, ARenameDoesNotKeepDirectoriesLockedForALongDownload) {
  const std::string value = value_of("a", 4 * kMiB);
  publish("a.obj", value);
  Mount& mount = machine_with_slow_downloads();
  EXPECT_EQ(error_of(::rename((mount / "a.obj").c_str(), (mount / "b").c_str())), EXDEV);
  front().release();
  EXPECT_TRUE(mount.get("a.obj") == value);
}

TEST_F(Downloading, AChangeOfAttributesDoesNotKeepTheFileLockedForALongDownload) {
  const std::string value = value_of("a", 4 * kMiB);
  publish("a.obj", value);
  Mount& mount = machine_with_slow_downloads();
  EXPECT_EQ(error_of(::chmod((mount / "a.obj").c_str(), 0700)), 0);
  EXPECT_EQ(error_of(::truncate((mount / "a.obj").c_str(), 1)), EBUSY);
  EXPECT_EQ(mount.files(), Names{});
  front().release();
  EXPECT_TRUE(mount.get("a.obj") == value);
  EXPECT_EQ(status_of(mount / "a.obj").st_mode & 0777, 0700);
}

TEST_F(Downloading, AReaderDoesNotTakeAnEmptiedFileForItsValue) {
  publish("a.obj", value_of("a", 4 * kMiB));
  Mount& mount = machine_with_slow_downloads();
  Process reader = start_download(mount, "a.obj");
  const Descriptor writer(::open((mount / "a.obj").c_str(), O_WRONLY | O_TRUNC));
  ASSERT_TRUE(writer);
  EXPECT_NE(reader.wait().err.find("No such file"), std::string::npos);
}

TEST_F(Downloading, ALocalValueOutranksADownloadUnderWay) {
  publish("a.obj", value_of("a", 4 * kMiB));
  Mount& mount = machine_with_slow_downloads();
  Process reader = start_download(mount, "a.obj");
  ASSERT_TRUE(mount.shell("printf local >tmp && mv tmp a.obj").ok());
  front().release();
  EXPECT_EQ(reader.wait().out, "local");
  EXPECT_EQ(mount.get("a.obj"), "local");
  EXPECT_EQ(mount.stat("size"), 5);
}

TEST_F(Downloading, ADaemonKilledDuringADownloadKeepsNoneOfIt) {
  const std::string value = value_of("a", 4 * kMiB);
  publish("a.obj", value);
  Mount& mount = machine_with_slow_downloads();
  Process reader = start_download(mount, "a.obj");
  // Takes what has arrived so far to the disk.
  ASSERT_TRUE(mount.shell("printf local >local && sync local").ok());
  mount.crash();
  EXPECT_FALSE(reader.wait().ok());
  front().release();

  mount.mount();
  EXPECT_EQ(mount.files(), Names{"local"});
  mount.unmount();
  EXPECT_TRUE(run_lrufs({"check", mount.store()}).ok());
  mount.mount(sharing_flags());
  EXPECT_TRUE(mount.get("a.obj") == value);
}

TEST_F(Downloading, EmptyingTheFileCallsTheDownloadOff) {
  for (const char* path : {"a.obj", "b.obj"}) publish(path, value_of(path, 4 * kMiB));
  Mount& mount = machine_with_slow_downloads({"--atomic", "a.obj"});
  Process first = start_download(mount, "a.obj");
  mount.put("a.obj", "local");
  EXPECT_EQ(first.wait().out, "local");

  Process second = start_download(mount, "b.obj");
  EXPECT_EQ(::truncate((mount / "b.obj").c_str(), 0), 0);
  EXPECT_EQ(second.wait().out, "");
  EXPECT_EQ(mount.stat("remote_hits"), 0);

  front().release();
  mount.remount();
  EXPECT_EQ(mount.get("a.obj"), "local");
  EXPECT_EQ(mount.stat("size"), 5);
}

TEST_F(Downloading, ASmallValuePassesALargeOneAndOneWithoutRoomBecomesAMiss) {
  const std::string large = value_of("large", 7 * kMiB);
  publish("large.obj", large);
  publish("medium.obj", value_of("medium", 900 * kKiB));
  publish("small.obj", "value");
  Mount& mount = machine_with_slow_downloads({"--max-size", "8M"});
  Process reader = start_download(mount, "large.obj");
  EXPECT_EQ(mount.get("small.obj"), "value");
  EXPECT_FALSE(mount.get("medium.obj"));
  EXPECT_EQ(front().count([](const Seen& request) {
    return request.mentions("medium") && !request.is_repeat();
  }),
            1);

  front().release();
  EXPECT_TRUE(reader.wait().out == large);
  EXPECT_EQ(mount.stat("remote_errors"), 0);
}

}  // namespace
}  // namespace lrufs::test
