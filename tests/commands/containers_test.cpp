// Daemons that cannot see their callers, and callers that see the cache under another path.

#include <unistd.h>

#include <filesystem>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

class InAContainer : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "namespaces and capabilities need root";
  }

  void TearDown() override {
    if (!daemon_) return;
    EXPECT_TRUE(run({"umount", cache_.root()}).ok());
    EXPECT_TRUE(daemon_->wait().ok());
  }

  // Starts the daemon through `wrapper`.
  void mount_under(Args wrapper, const Args& flags) {
    wrapper.insert(wrapper.end(), {lrufs_binary(), "mount", "-f", "--memory", cache_.root()});
    wrapper.insert(wrapper.end(), flags.begin(), flags.end());
    daemon_.emplace(Process::spawn(wrapper));
    ASSERT_TRUE(eventually([&] { return cache_.mounted(); })) << daemon_->err();
  }

  [[nodiscard]] bool warns_of(const std::string& cause) const {
    return cache_.command("stats").out.find(cause) != std::string::npos &&
           daemon_->err().find(cause) != std::string::npos;
  }

  static constexpr const char* kOversizedLoop =
      "set -e; for i in 1 2 3 4 5; do head -c1 /dev/zero; echo $i >&2; done >big";
  Mount cache_ = Mount::prepare();
  std::optional<Process> daemon_;
};

TEST_F(InAContainer, WithAPidNamespaceOfItsOwnAtomicFilesStayWholeAndStatsWarns) {
  mount_under({"unshare", "--pid", "--fork", "--kill-child"}, {"--atomic", "*", "--wait", "50ms"});
  Descriptor writer = open_file(cache_ / "value", O_WRONLY | O_CREAT);
  ASSERT_EQ(write_all(writer, "half"), 0);
  EXPECT_FALSE(cache_.shell("cat value").ok());
  ASSERT_EQ(write_all(writer, " and half"), 0);
  ASSERT_EQ(close_file(writer), 0);
  EXPECT_TRUE(eventually([&] { return cache_.get("value") == "half and half"; }));
  EXPECT_TRUE(warns_of("pid namespace"));
}

TEST_F(InAContainer, WithoutTheRightToTraceAKilledWriterStillLosesItsFile) {
  mount_under({"setpriv", "--bounding-set", "-sys_ptrace"}, {"--max-size", "4B"});
  cache_.put("old", "12");
  EXPECT_FALSE(cache_.shell(kOversizedLoop).ok());
  EXPECT_FALSE(cache_.shell("exec 3>value; printf 1 >&3; kill -KILL $$").ok());
  EXPECT_TRUE(eventually([&] { return cache_.files() == Names{"old"}; }));
  EXPECT_TRUE(warns_of("CAP_SYS_PTRACE"));
}

TEST_F(InAContainer, AFolderThatIsFilledThroughABindMountOutlastsItsFiles) {
  cache_.mount({"--memory", "--max-size", "4B"});
  for (const Path& folder : {cache_ / "jobs/one", cache_.scratch() / "bound"}) {
    std::filesystem::create_directories(folder);
  }
  const char* script = "mount --bind mnt/jobs/one bound && mkdir bound/v && printf 12 >bound/v/a";
  ASSERT_TRUE(run({"unshare", "--mount", "bash", "-c", script}, {cache_.scratch()}).ok());
  EXPECT_EQ(cache_.order(), std::vector<std::string>{"jobs/one/v"});
  cache_.put("other", "1234");
  ASSERT_TRUE(cache_.command("clear").ok());
  EXPECT_EQ(list(cache_ / "jobs"), Names{"one"});
  EXPECT_EQ(list(cache_ / "jobs/one"), Names{});
}

TEST_F(InAContainer, AnOversizedRedirectionThroughABindMountEvictsNothing) {
  cache_.mount({"--memory", "--max-size", "4B"});
  for (const char* name : {"a", "b"}) cache_.put(name, "12");
  std::filesystem::create_directory(cache_.scratch() / "bound");
  const std::string script = std::string("mount --bind mnt bound && cd bound && ") + kOversizedLoop;
  const Outcome loop = run({"unshare", "--mount", "bash", "-c", script}, {cache_.scratch()});
  EXPECT_THAT(loop.err, testing::HasSubstr("File too large"));
  EXPECT_EQ(cache_.files(), (Names{"a", "b"}));
}

}  // namespace
}  // namespace lrufs::test
