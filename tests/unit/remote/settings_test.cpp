#include "store/remote/settings.h"

#include <gmock/gmock.h>

#include <map>

#include "tests/support/files.h"

namespace lrufs::remote {
namespace {

using testing::HasSubstr;
using testing::Not;

// These tests only build addresses. Nothing is sent to them.
class SettingsTest : public testing::Test {
 protected:
  Result<Settings> load(std::string_view url = "s3://cache/ci") {
    return load_settings(url, [&](const char* name) { return variables_[name]; });
  }
  std::string address(std::string_view url = "s3://cache/ci") {
    const Settings settings = load(url).value();
    return settings.scheme + "://" + settings.host + settings.base_path;
  }
  std::string complaint() {
    const auto settings = load();
    return settings ? "" : settings.error().message;
  }

  test::Scratch home_;
  std::map<std::string, std::string> variables_{{"HOME", home_.path()}};
};

TEST(Location, HasABucketAndMaybeAPrefix) {
  EXPECT_EQ(parse_location("s3://cache")->bucket, "cache");
  EXPECT_EQ(parse_location("s3://cache/")->prefix, "");
  EXPECT_EQ(parse_location("s3://cache/a b/é")->prefix, "a b/é/");
  EXPECT_EQ(parse_location("s3://cache/a//")->prefix, "a/");
}

TEST(Location, RefusesWhatCouldAddressSomethingElse) {
  for (const char* url : {"", "cache", "https://cache", "s3://", "s3:///a", "s3://..", "s3://a@b/c",
                          "s3://a:80", "s3://a/../b", "s3://a/b//c", "s3://a/.", "s3://a/b\n"}) {
    EXPECT_FALSE(parse_location(url)) << url;
  }
}

TEST_F(SettingsTest, AmazonIsAddressedByVirtualHost) {
  EXPECT_EQ(address(), "https://cache.s3.us-east-1.amazonaws.com");
  variables_["AWS_DEFAULT_REGION"] = "cn-north-1";
  EXPECT_EQ(address(), "https://cache.s3.cn-north-1.amazonaws.com.cn");
  variables_["AWS_REGION"] = "eu-west-1";
  EXPECT_EQ(address(), "https://cache.s3.eu-west-1.amazonaws.com");
}

TEST_F(SettingsTest, ABucketWithDotsGoesInThePath) {
  EXPECT_EQ(address("s3://my.cache"), "https://s3.us-east-1.amazonaws.com/my.cache");
}

TEST_F(SettingsTest, OtherEndpointsAreAddressedByPathUnlessTheProfileSaysOtherwise) {
  variables_["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9000/";
  EXPECT_EQ(address(), "http://127.0.0.1:9000/cache");
  variables_["AWS_ENDPOINT_URL_S3"] = "https://store.test/s3";
  EXPECT_EQ(address(), "https://store.test/s3/cache");
  test::put(home_ / ".aws/config", "[default]\ns3 =\n  addressing_style = virtual\n");
  EXPECT_EQ(address(), "https://cache.store.test/s3");
}

TEST_F(SettingsTest, AnOddEndpointIsRefusedWithoutBeingQuoted) {
  for (const char* url : {"hidden.test", "ftp://hidden.test", "https://me:hidden@a.test",
                          "https://a.test/?hidden", "https://", "https://hidden .test"}) {
    variables_["AWS_ENDPOINT_URL"] = url;
    EXPECT_THAT(complaint(), HasSubstr("AWS_ENDPOINT_URL")) << url;
    EXPECT_THAT(complaint(), Not(HasSubstr("hidden")));
  }
}

TEST_F(SettingsTest, ARegionCannotChangeTheHost) {
  variables_["AWS_REGION"] = "a.test/";
  EXPECT_THAT(complaint(), HasSubstr("AWS_REGION"));
}

TEST_F(SettingsTest, VariablesOutrankTheFiles) {
  test::put(home_ / ".aws/credentials",
            "[default]\naws_access_key_id=file\naws_secret_access_key=s\naws_session_token=t\n");
  variables_["AWS_ACCESS_KEY_ID"] = "variable";
  EXPECT_THAT(complaint(), HasSubstr("AWS_SECRET_ACCESS_KEY"));
  variables_["AWS_SECRET_ACCESS_KEY"] = "secret\n";
  const Keys keys = load()->keys();
  EXPECT_EQ(keys.id, "variable");
  EXPECT_EQ(keys.secret, "secret");
  EXPECT_EQ(keys.token, "");
}

TEST_F(SettingsTest, AProfileJoinsBothFiles) {
  test::put(home_ / "keys",
            "[default]\naws_access_key_id = other\n\n[ ci ]\r\n# aws_session_token = no\r\n"
            "aws_access_key_id = id ; ours\r\naws_secret_access_key = a/b=\r\n");
  test::put(home_ / ".aws/config", "[profile ci]\nregion = auto\nendpoint_url = https://a.test\n");
  variables_["AWS_SHARED_CREDENTIALS_FILE"] = home_ / "keys";
  variables_["AWS_PROFILE"] = "ci";
  const Settings settings = load().value();
  EXPECT_EQ(settings.keys().id, "id");
  EXPECT_EQ(settings.keys().secret, "a/b=");
  EXPECT_EQ(settings.keys().token, "");
  EXPECT_EQ(settings.region, "auto");
  EXPECT_EQ(settings.host, "a.test");
}

TEST_F(SettingsTest, AByteOrderMarkDoesNotHideTheFirstProfile) {
  test::put(home_ / ".aws/config", "\xef\xbb\xbf[default]\r\nendpoint_url = https://a.test\r\n");
  EXPECT_EQ(load()->host, "a.test");
}

TEST_F(SettingsTest, AProfileThatCannotBeFollowedDoesNotFallBackOnAmazon) {
  variables_["AWS_PROFILE"] = "ci";
  EXPECT_THAT(complaint(), HasSubstr("AWS_PROFILE"));
  test::put(home_ / ".aws/config", "[profile ci]\nservices = own\n");
  EXPECT_THAT(complaint(), HasSubstr("AWS_ENDPOINT_URL"));
}

TEST_F(SettingsTest, ACredentialProcessIsForWhenThereAreNoOtherKeys) {
  test::put(home_ / ".aws/config", "[default]\ncredential_process = \"/a b/keys\" --for=ci\n");
  EXPECT_EQ(load()->credential_process, "\"/a b/keys\" --for=ci");
  variables_["AWS_ACCESS_KEY_ID"] = variables_["AWS_SECRET_ACCESS_KEY"] = "variable";
  EXPECT_EQ(load()->credential_process, "");
}

TEST_F(SettingsTest, KeysFromTheEnvironmentMayTellTheirEnd) {
  variables_["AWS_ACCESS_KEY_ID"] = variables_["AWS_SECRET_ACCESS_KEY"] = "variable";
  EXPECT_FALSE(load()->keys().have_expired());
  variables_["AWS_CREDENTIAL_EXPIRATION"] = "2001-01-01T00:00:00+00:00";
  EXPECT_TRUE(load()->keys().have_expired());
}

TEST(Proxy, IsAnHttpAddressAndIsNeverQuoted) {
  for (const char* url : {"http://proxy.test:3128", "https://proxy.test/", "http://[::1]:8080",
                          "http://me:p%40ss!@proxy.test:3128"}) {
    EXPECT_TRUE(check_proxy(url)) << url;
  }
  for (const char* url :
       {"", "hidden.test:3128", "socks5://hidden.test", "http://", "http://me:hidden@x@a.test",
        "http://me:hidden/@a.test", "http://a.test/hidden"}) {
    ASSERT_FALSE(check_proxy(url)) << url;
    EXPECT_THAT(check_proxy(url).error().message, Not(HasSubstr("hidden")));
  }
}

TEST_F(SettingsTest, ReplacedKeysAreSeen) {
  const Settings settings = load().value();
  EXPECT_EQ(settings.keys().id, "");
  test::put(home_ / ".aws/credentials", "[default]\naws_access_key_id=new\n");
  EXPECT_EQ(settings.keys().id, "new");
}

}  // namespace
}  // namespace lrufs::remote
