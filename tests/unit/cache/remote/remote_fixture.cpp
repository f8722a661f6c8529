#include "tests/unit/cache/remote/remote_fixture.h"

#include <cstdlib>

#include "fs/cache/remote/remote_cache.h"

namespace lrufs::cache {

// Nothing of the developer's own AWS set-up may reach the cache.
RemoteTest::RemoteTest() {
  for (const char* name : {"AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_SESSION_TOKEN",
                           "AWS_CA_BUNDLE", "AWS_CREDENTIAL_EXPIRATION"}) {
    ::unsetenv(name);
  }
  ::setenv("AWS_ENDPOINT_URL", bucket.server().url().c_str(), 1);
  ::setenv("AWS_ACCESS_KEY_ID", "writer", 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", "writer-secret", 1);
  ::setenv("AWS_CONFIG_FILE", "/dev/null", 1);
  ::setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", 1);
  config.remote = {.url = test::MockBucket::kUrl};
}

// The cache goes before the bucket that it talks to.
RemoteTest::~RemoteTest() {
  bucket.server().release();
  if (cache) {
    EXPECT_TRUE(cache->close(Ending::kStopped));
  }
  cache.reset();
}

void RemoteTest::share(const policy::LimitChanges& limits, const std::string& rules,
                       policy::DefaultRules defaults) {
  open(limits, "share *.obj\n" + rules, defaults);
}

std::optional<NodeInfo> RemoteTest::look_up(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  const bool is_top = slash == std::string::npos;
  const auto parent = is_top ? NodeInfo{store::kRootInode} : look_up(path.substr(0, slash));
  if (!parent) return std::nullopt;
  const auto found = await<std::optional<NodeInfo>>([&](const auto& reply) {
    cache->lookup(parent->number, path.substr(slash + 1), caller, reply);
  });
  if (!is_top) cache->forget(parent->number, 1);
  return found.value();
}

std::optional<std::string> RemoteTest::get(const std::string& path) {
  const std::optional<NodeInfo> found = look_up(path);
  if (!found) return std::nullopt;
  const Result<Opened> file = open_node(found->number, O_RDONLY);
  cache->forget(found->number, 1);
  if (!file) return std::nullopt;
  const Result<std::string> value = await<std::string>([&](const auto& reply) {
    cache->read(file->handle, 0, file->node.bytes,
                [reply](const Result<Pieces>& bytes) { reply(bytes.map(joined)); });
  });
  EXPECT_TRUE(close(*file));
  return value.value();
}

std::shared_ptr<std::optional<Result<Opened>>> RemoteTest::start_open(InodeNumber number) {
  auto outcome = std::make_shared<std::optional<Result<Opened>>>();
  cache->open(
      number, O_RDONLY, caller, [outcome](Result<Opened> file) { *outcome = std::move(file); },
      [](Ticket) {});
  return outcome;
}

void RemoteTest::hold_downloads_of(const std::string& text) {
  bucket.meddle([this, text](const test::Seen& request, test::Reply& /*reply*/) {
    if (request.is_download() && request.mentions(text)) bucket.server().hold();
  });
}

RemoteStats RemoteTest::remote_stats() {
  return cache->remote()->stats();
}

}  // namespace lrufs::cache
