#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "fs/daemon/daemon.h"
#include "fs/util/clock.h"
#include "tests/support/mount.h"
#include "tests/unit/store/hooked_files.h"

namespace lrufs::test {
namespace {

using testing::HasSubstr;

// A real mount, whose daemon has a clock and a disk that the test controls.
class StuckCalls : public testing::Test {
 protected:
  struct Controls {
    cache::TestTime time;
    std::atomic<bool> disk_hangs = false;
  };

  void SetUp() override {
    std::filesystem::create_directories(cache_.root());
    daemon_.emplace(Process::fork([this] { return serve() ? 0 : 1; }));
    ASSERT_TRUE(mounted_.wait());
    cache_.adopt();
  }

  void TearDown() override {
    controls_->disk_hangs = false;
    cache_.unmount();
    ::munmap(controls_, sizeof(Controls));
  }

  Result<> serve() {
    cache::test_time = &controls_->time;
    daemon::MountSettings settings{.mount = {.source = cache_.store()}};
    settings.config.mount_point = cache_.root();
    settings.config.rules = {"atomic x\n"};
    settings.config.wait = std::chrono::hours(1);
    settings.config.store.folder = cache_.store();
    settings.config.store.wrap_files = [this](const store::Options::Files& real) {
      return std::make_shared<store::HookedFiles>(real, [this](store::Access, const std::string&) {
        return eventually([&] { return !controls_->disk_hangs; }, kPatience) ? 0 : EIO;
      });
    };
    const auto on_mounted = [this](const std::string&) {
      mounted_.open();
      return Result<>();
    };
    return daemon::serve(settings, on_mounted, [](std::string_view) {});
  }

  // Starts a process, and waits until the daemon has read its request of that kind.
  Process start_call(const std::string& kind, const std::function<int()>& body) {
    const auto count = [&] {
      return nlohmann::json::parse(*cache_.get(".lrufs/requests.json")).at(kind).get<int>();
    };
    const int before = count();
    Process caller = Process::fork(body);
    EXPECT_TRUE(eventually([&] { return count() > before; }));
    return caller;
  }

  void pass_seconds(int seconds) { controls_->time.steady += seconds * cache::kSecond; }

  void expect_none_stuck() {
    EXPECT_TRUE(cache_.stats().at("stuck").is_null());
    EXPECT_THAT(*cache_.get(".lrufs/metrics"), HasSubstr("\nlrufs_stuck 0\n"));
  }

  Controls* controls_ = new (::mmap(nullptr, sizeof(Controls), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Controls;
  Gate mounted_;
  Mount cache_ = Mount::prepare();
  std::optional<Process> daemon_;
};

TEST_F(StuckCalls, MakeStatsFailUntilTheyAreAnswered) {
  controls_->disk_hangs = true;
  Process caller = start_call("fsync", [&] {
    return error_of(::fsync(open_file(cache_ / "a", O_CREAT | O_WRONLY).get()));
  });
  pass_seconds(29);
  expect_none_stuck();

  pass_seconds(1);
  const Outcome text = cache_.command("stats");
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.out, HasSubstr("1 call has been stuck"));
  EXPECT_THAT(text.err, HasSubstr("1 call has been stuck"));
  const Outcome json = cache_.command("stats", {"--json"});
  EXPECT_EQ(json.status, 1);
  EXPECT_TRUE(nlohmann::json::parse(json.out).at("stuck").is_string());
  EXPECT_THAT(*cache_.get(".lrufs/metrics"), HasSubstr("\nlrufs_stuck 1\n"));

  controls_->disk_hangs = false;
  EXPECT_TRUE(caller.wait().ok());
  EXPECT_TRUE(eventually([&] { return cache_.command("stats").ok(); }));
  expect_none_stuck();
}

TEST_F(StuckCalls, DoNotIncludeAnOpenThatWaitsAsLongAsItMay) {
  Descriptor file = open_file(cache_ / "x", O_CREAT | O_WRONLY);
  Process reader = start_call("open", [&] { return try_open(cache_ / "x", O_RDONLY); });
  pass_seconds(3599);
  expect_none_stuck();
  EXPECT_TRUE(cache_.command("stats").ok());
  EXPECT_TRUE(reader.running());
  file.reset();
  EXPECT_TRUE(reader.wait().ok());
}

}  // namespace
}  // namespace lrufs::test
