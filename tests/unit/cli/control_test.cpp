#include <gtest/gtest.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <atomic>
#include <optional>

#include "fs/control/address.h"
#include "fs/control/client.h"
#include "fs/control/server.h"
#include "tests/support/mount.h"
#include "tests/support/waiting.h"

namespace lrufs::control {
namespace {

using namespace std::chrono_literals;

// A server for a mount that does not exist. It repeats a path, and lists without end.
class ControlSocket : public testing::Test {
 protected:
  static Result<std::string> echo(const Request& request, const Channel& client) {
    while (request.verb == Verb::kList && client.send(Kind::kOutput, std::string(50'000, 'x'))) {
    }
    if (request.verb == Verb::kPin) return fail(ENOENT, "no " + request.path);
    return request.path;
  }

  const Mount mount_{.device = makedev(4000, ::getpid()), .owner = ::geteuid()};
  std::atomic<bool> stopped_ = false;
  std::optional<Server> server_{std::in_place, listen_for(mount_).value(),
                                Service{echo, [this] { stopped_ = true; }}};
  Client client_{mount_};
};

TEST_F(ControlSocket, CarriesAnyBytesAndErrors) {
  EXPECT_EQ(client_.call({.verb = Verb::kExplain, .path = " a\n\xff "}, {}).value(), " a\n\xff ");
  const Error error = client_.call({.verb = Verb::kPin, .path = "x"}, {}).error();
  EXPECT_EQ(error.code, ENOENT);
  EXPECT_EQ(error.message, "no x");
  EXPECT_EQ(client_.pid(), ::getpid());
}

TEST_F(ControlSocket, StalledClientsHoldUpNeitherOthersNorTheEnd) {
  const Channel silent = connect_to(mount_).value();
  const Channel deaf = connect_to(mount_).value();
  ASSERT_TRUE(deaf.send(Kind::kRequest, encode(Request{Verb::kList})));
  EXPECT_TRUE(client_.ping());
  server_.reset();
  EXPECT_EQ(client_.ping().error().code, ECONNREFUSED);
}

TEST_F(ControlSocket, AWatcherCanStopTheDaemonAndLearnsHowClosingWent) {
  const Channel watch = client_.watch().value();
  EXPECT_FALSE(stopped_);
  ASSERT_TRUE(watch.send(Kind::kRequest));
  EXPECT_TRUE(test::eventually([&] { return stopped_.load(); }));
  server_->announce_closed(fail(EIO, "the disk failed"));
  server_.reset();
  EXPECT_EQ(watch.follow({}).error().message, "the disk failed");
}

TEST_F(ControlSocket, TheNewerOfTwoDaemonsForADeviceIsAsked) {
  const Server newer(listen_for(mount_).value(),
                     {[](const Request&, const Channel&) { return std::string("newer"); }});
  EXPECT_EQ(client_.ping().value(), "newer");
}

TEST(DeadMount, IsNotTakenForAliveWhileAnotherDaemonOfItsDeviceIsClosing) {
  test::Mount cache;
  cache.crash();
  const Server closing(
      listen_for(locate(cache.root()).value().mount.value()).value(),
      {[](const Request&, const Channel&) -> Result<std::string> { return fail(ESHUTDOWN); }});
  EXPECT_TRUE(cache.try_mount().ok());
}

TEST_F(ControlSocket, RequestsOfAnotherReleaseAreRefused) {
  for (const char* text :
       {"lrufs 2 ping plain\n", "lrufs 1 6 0\n", "lrufs 1 shrink plain\n", "lrufs 1 ping loud\n",
        "lrufs 1 clear plain larger_than 5\n", "lrufs 1 clear plain older_than_ms\n", "lrufs 1 \n",
        "lrufs 1 ping plain", ""}) {
    const Channel channel = connect_to(mount_).value();
    ASSERT_TRUE(channel.send(Kind::kRequest, text));
    EXPECT_EQ(channel.follow({}).error().code, EPROTO) << text;
  }
}

TEST(Request, SurvivesEncoding) {
  const Request sent{
      Verb::kClear, report::Style::kColour, "a b", {1, policy::kUnlimited, 3, 4, 5, 6}, 0};
  const Request got = decode_request(encode(sent)).value();
  EXPECT_EQ(policy::Limits().with(got.limits), policy::Limits().with(sent.limits));
  EXPECT_EQ(got.limits.small_bare_size, 6U);
  EXPECT_EQ(got.older_than_ms, 0U);
  EXPECT_EQ(got.verb, Verb::kClear);
  EXPECT_EQ(got.style, report::Style::kColour);
}

TEST(Request, NamesEachVerb) {
  EXPECT_EQ(encode(Request{.verb = Verb::kClear, .path = "a"}), "lrufs 1 clear plain\na");
  for (int number = 0; number <= static_cast<int>(Verb::kReadLink); ++number) {
    EXPECT_EQ(decode_request(encode(Request{Verb{number}})).value().verb, Verb{number});
  }
}

TEST(ImportTerms, CarryTheRulesAsTheDaemonHasThem) {
  for (const auto defaults : {policy::DefaultRules::kOn, policy::DefaultRules::kOff}) {
    for (const char* user_rules : {"", "group pkgs/*\nkeep !cache.db\n"}) {
      const auto rules = policy::Rules::compile(user_rules, defaults, "/a\n/uv").value();
      const std::string sent = encode(ImportTerms{{1, 2, policy::kUnlimited, 4}, rules.source()});
      const ImportTerms got = decode_import_terms(sent).value();
      EXPECT_EQ(got.rules, rules.source());
      EXPECT_EQ(policy::Rules::compile(got.rules)->text(), rules.text());
      EXPECT_EQ(encode(got), sent);
      EXPECT_FALSE(decode_import_terms(sent.substr(0, sent.size() - 1)));
    }
  }
}

TEST(Following, GivesUpOnSilence) {
  const auto ends = Channel::pair().value();
  EXPECT_EQ(ends.first.follow({.timeout = 5ms}).error().code, ETIMEDOUT);
  const Follower hopeless{.is_working = [] { return false; }, .timeout = 5ms};
  EXPECT_EQ(ends.first.follow(hopeless).error().code, ETIMEDOUT);
}

TEST(Following, OutwaitsItsPatienceWhileTheOtherSideWorks) {
  const auto ends = Channel::pair().value();
  int asked = 0;
  const auto is_working = [&] {
    if (++asked == 10) ends.second.finish("at last");
    return true;
  };
  EXPECT_EQ(ends.first.follow({.is_working = is_working, .timeout = 1ms}).value(), "at last");
}

}  // namespace
}  // namespace lrufs::control
