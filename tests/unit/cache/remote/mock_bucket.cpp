#include "tests/unit/cache/remote/mock_bucket.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <set>

#include "tests/unit/remote/values.h"

namespace lrufs::test {
namespace {

constexpr std::string_view kBucketPath = "/bucket/";
constexpr const char* kModeHeader = "x-amz-meta-lrufs-mode";
// Small, so that a deep listing of a few files has several pages.
constexpr std::size_t kDeepPage = 4;

std::string parameter(const Seen& request, const std::string& name) {
  const std::size_t at = request.target.find(name + '=');
  if (at == std::string::npos) return "";
  const std::string rest = request.target.substr(at + name.size() + 1);
  return percent_decoded(rest.substr(0, rest.find('&')));
}

}  // namespace

MockBucket::MockBucket()
    : server_([this](const Seen& request) {
        std::unique_lock lock(mutex_);
        Reply reply = answer(request);
        const Meddler meddler = meddler_;
        lock.unlock();
        if (meddler) meddler(request, reply);
        return reply;
      }),
      client_(settings_for(server_.url(), kUrl)) {}

void MockBucket::meddle(Meddler meddler) {
  const std::scoped_lock lock(mutex_);
  meddler_ = std::move(meddler);
}

void MockBucket::publish(const std::string& path, const std::string& value, std::uint32_t mode) {
  ASSERT_TRUE(write_value(client_, path, value, mode)) << path;
}

std::optional<std::string> MockBucket::published(const std::string& path) {
  auto value = read_value(client_, path);
  return value ? std::optional(std::move(*value)) : std::nullopt;
}

void MockBucket::put_object(const std::string& key, std::string bytes, std::string mode) {
  const std::scoped_lock lock(mutex_);
  objects_[key] = {std::move(bytes), std::move(mode), ++time_};
}

void MockBucket::damage(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  objects_.at(remote::object_key(path)).bytes.front() ^= 1;
}

Reply MockBucket::answer(const Seen& request) {
  if (request.is_listing()) return list(request);
  const std::string key = percent_decoded(request.target.substr(kBucketPath.size()));
  if (request.is_upload()) {
    put_object(key, request.body, request.headers.at(kModeHeader));
    return {};
  }
  const auto found = objects_.find(key);
  if (found == objects_.end()) return error_reply(404, "NoSuchKey");
  const Object& object = found->second;
  return {200, object.bytes, {{kModeHeader, object.mode}, {"etag", std::to_string(object.time)}}};
}

Reply MockBucket::list(const Seen& request) const {
  const std::string prefix = parameter(request, "prefix");
  const bool is_deep = !request.mentions("delimiter=");
  std::set<std::string> items;
  std::string next;
  for (auto at = objects_.lower_bound(std::max(prefix, parameter(request, "continuation-token")));
       at != objects_.end() && at->first.starts_with(prefix) && next.empty(); ++at) {
    const auto& [key, object] = *at;
    const std::size_t slash = key.find('/', prefix.size());
    if (is_deep && items.size() == kDeepPage) {
      next = key;
    } else if (!is_deep && slash != std::string::npos) {
      items.insert(fmt::format("<CommonPrefixes><Prefix>{}</Prefix></CommonPrefixes>",
                               key.substr(0, slash + 1)));
    } else {
      items.insert(
          fmt::format("<Contents><Key>{}</Key><Size>{}</Size>"
                      "<LastModified>2024-01-01T00:{:02}:{:02}.000Z</LastModified></Contents>",
                      key, object.bytes.size(), object.time / 60, object.time % 60));
    }
  }
  return {200, fmt::format("<ListBucketResult><IsTruncated>{}</IsTruncated>"
                           "<NextContinuationToken>{}</NextContinuationToken>{}</ListBucketResult>",
                           !next.empty(), next, fmt::join(items, ""))};
}

}  // namespace lrufs::test
