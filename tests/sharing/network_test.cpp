#include <gmock/gmock.h>

#include "tests/sharing/fleet.h"

namespace lrufs::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

// Mounts that reach the server over TLS, through a relay.
using SharingNetwork = Fleet;

TEST_F(SharingNetwork, AServerThatIsSlowToConnectToSharesAcrossDroppedConnections) {
  Relay& link = relay_to_server({.connecting = 1200ms});
  Mount& first = distant_machine();
  first.put("d/a.obj", value_of("a", 100 * kKiB));
  first.put("d/b.obj", "b");
  first.unmount();

  Mount& second = distant_machine();
  EXPECT_TRUE(eventually([&] { return second.get("d/a.obj") == value_of("a", 100 * kKiB); }));
  link.drop_all();
  EXPECT_TRUE(eventually([&] { return second.get("d/b.obj") == "b"; }));
}

TEST_F(SharingNetwork, AProxysPasswordAppearsNowhere) {
  publish("a.obj", "value");
  const Relay& proxy = relay_to_server({.proxy_header = "Basic bWU6aGlkZGVu\r\n"});  // me:hidden
  const std::string nowhere = loopback_tls_url(port_of(listen_on_loopback(0)));
  for (const std::string password : {"hidden", "hidden-but-wrong"}) {
    Mount& mount = idle_machine(nowhere);
    const std::string url = "http://me:" + password + "@127.0.0.1:" + std::to_string(proxy.port());
    const Outcome mounted =
        mount.try_mount(sharing_flags({"--remote-proxy", url, "--log-level", "debug"}));
    ASSERT_TRUE(mounted.ok()) << mounted;
    EXPECT_TRUE(eventually([&] {
      return password == "hidden" ? mount.get("a.obj") == "value"
                                  : mount.log().find("proxy refuses") != std::string::npos;
    }));
    const std::string told = mounted.out + mounted.err + mount.command("stats").out +
                             mount.shell("cat .lrufs/* /proc/self/mounts").out;
    mount.unmount();
    EXPECT_THAT(told, Not(HasSubstr("me:hidden")));
    EXPECT_EQ(run({"grep", "-r", "me:hidden", mount.store()}).status, 1);
  }
}

TEST_F(SharingNetwork, KeysComeFromTheProfilesCredentialProcess) {
  publish("a.obj", "value");
  const Scratch home;
  put(home / "keys",
      R"({"Version": 1, "AccessKeyId": "writer", "SecretAccessKey": "writer-secret"})");
  put(home / "config", "[default]\ncredential_process = cat " + (home / "keys").string() + "\n");
  Mount& mount = idle_machine(
      server().url(), "", {{"AWS_CONFIG_FILE", home / "config"}, {"AWS_SECRET_ACCESS_KEY", ""}});
  mount.mount(sharing_flags());
  EXPECT_TRUE(eventually([&] { return mount.get("a.obj") == "value"; }));
  mount.put("b.obj", "ours");
  mount.unmount();
  EXPECT_EQ(published("b.obj"), "ours");
}

TEST_F(SharingNetwork, StatsSaysThatKeysFromTheEnvironmentHaveExpired) {
  Mount& mount = idle_machine(server().url(), "forgotten",
                              {{"AWS_CREDENTIAL_EXPIRATION", "2001-01-01T00:00:00Z"}});
  mount.mount(sharing_flags());
  EXPECT_TRUE(eventually([&] {
    return mount.command("stats").out.find("environment have expired") != std::string::npos;
  }));
}

}  // namespace
}  // namespace lrufs::test
