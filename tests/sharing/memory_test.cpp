#include <fcntl.h>

#include <future>
#include <iostream>

#include "tests/sharing/fleet.h"

namespace lrufs::test {
namespace {

using SharingMemory = Fleet;

TEST_F(SharingMemory, StaysBoundedUnderEveryKindOfTransferBesideAWriter) {
  constexpr int kFetched = 64;
  constexpr int kUploaded = 9;
  const std::string large = value_of("large", 192 * kMiB);
  const std::string medium = large.substr(0, 17 * kMiB);
  const std::string small = large.substr(0, kMiB);
  publish("large.obj", large);
  for (int i = 0; i < kFetched; ++i) publish("many/" + std::to_string(i) + ".obj", small);
  relay_to_server({.round_trip = std::chrono::milliseconds(20)});
  Mount& mount = distant_machine();

  for (int i = 0; i < kUploaded; ++i) mount.put(std::to_string(i) + ".obj", medium);
  Process fetching = Process::spawn({lrufs_binary(), "fetch", mount / "many"});
  // This load can starve the server, and a slow answer has to be a miss.
  auto downloaded = std::async(std::launch::async, [&] {
    std::optional<std::string> value;
    EXPECT_TRUE(eventually([&] { return (value = mount.get("large.obj")).has_value(); }, kPatience))
        << mount.log();
    return value;
  });
  const Descriptor local = open_file(mount / "local", O_WRONLY | O_CREAT);
  for (int i = 0; i < 512; ++i) ASSERT_EQ(write_all(local, small), 0);

  EXPECT_TRUE(downloaded.get() == large);
  EXPECT_TRUE(fetching.wait().ok());
  EXPECT_TRUE(eventually([&] { return mount.stat("remote_uploads") == kUploaded; }));
  EXPECT_EQ(mount.stat("remote_hits"), kFetched + 1);
  std::cout << "peak: " << mount.peak_memory() / kMiB << " MiB\n";
  EXPECT_LE(mount.peak_memory(), 128 * kMiB);
}

}  // namespace
}  // namespace lrufs::test
