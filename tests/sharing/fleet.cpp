#include "tests/sharing/fleet.h"

#include "tests/unit/remote/values.h"

namespace lrufs::test {

void Fleet::TearDown() {
  SeaweedTest::TearDown();
  if (front_) front_->release();
  machines_.clear();
}

Mount& Fleet::machine(const Args& flags) {
  Mount& mount = idle_machine(server().url());
  mount.mount(sharing_flags(flags));
  return mount;
}

Mount& Fleet::watched_machine(const Args& flags, const Meddler& meddler) {
  front_.emplace([meddler, endpoint = server().url()](const Seen& request) {
    Reply reply = relay(endpoint, request);
    if (meddler) meddler(request, reply);
    return reply;
  });
  Mount& mount = idle_machine(front_->url());
  mount.mount(sharing_flags(flags));
  return mount;
}

Mount& Fleet::distant_machine(const Args& flags) {
  Mount& mount = idle_machine(loopback_tls_url(relay_.value().port()));
  mount.mount(sharing_flags(flags));
  return mount;
}

Mount& Fleet::idle_machine(const std::string& endpoint, const std::string& key,
                           Environment variables) {
  // Nothing of the developer's own AWS set-up may reach the daemon.
  const Environment usual{{"AWS_ENDPOINT_URL", endpoint},
                          {"AWS_ACCESS_KEY_ID", key},
                          {"AWS_SECRET_ACCESS_KEY", key + "-secret"},
                          {"AWS_REGION", "us-east-1"},
                          {"AWS_CA_BUNDLE", server().certificate()},
                          {"AWS_CREDENTIAL_EXPIRATION", std::nullopt},
                          {"AWS_CONFIG_FILE", "/dev/null"},
                          {"AWS_SHARED_CREDENTIALS_FILE", "/dev/null"},
                          {"AWS_ENDPOINT_URL_S3", std::nullopt},
                          {"AWS_PROFILE", std::nullopt},
                          {"AWS_SESSION_TOKEN", std::nullopt}};
  variables.insert(usual.begin(), usual.end());
  // A Mount cannot be moved, which make_unique would need.
  return *machines_.emplace_back(new Mount(Mount::prepare({.env = variables})));
}

Args Fleet::sharing_flags(const Args& more) const {
  Args flags{"--remote", remote_url(), "--share", "*.obj"};
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

void Fleet::publish(const std::string& path, const std::string& value, std::uint32_t mode) {
  ASSERT_TRUE(write_value(bucket(), path, value, mode)) << path;
}

std::optional<std::string> Fleet::published(const std::string& path) {
  auto value = read_value(bucket(), path);
  return value ? std::optional(std::move(*value)) : std::nullopt;
}

}  // namespace lrufs::test
