#include "store/remote/bucket.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <random>
#include <thread>

#include "store/remote/iso_time.h"
#include "store/remote/refusal.h"
#include "store/remote/signature.h"

namespace lrufs::remote {
namespace {

using namespace std::chrono_literals;

constexpr int kTries = 3;
constexpr auto kFirstRetry = 50ms;
constexpr std::size_t kLongestS3Key = 1024;
constexpr Patience kSending{.slowest = 4 << 10};
constexpr Patience kJoining{.slack = 10min};

tl::unexpected<Error> not_s3() {
  return fail(EBADMSG, "the server does not answer as S3 does; check AWS_ENDPOINT_URL");
}

// Spread out, so that a fleet does not come back all at once.
Clock::duration retry_pause(int tries) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Clock::duration longest = kFirstRetry * (1 << (2 * (tries - 1)));
  return longest / 2 + Clock::duration(random() % (longest.count() / 2));
}

// Google Cloud Storage would let caches keep a public object for an hour after it is replaced.
Fields object_headers(Fields headers) {
  headers["content-type"] = "application/octet-stream";
  headers["cache-control"] = "no-cache";
  return headers;
}

// Empty on the last page.
std::string next_page_token(const Xml& page) {
  return page.first("ListBucketResult/IsTruncated") == "true"
             ? page.first("ListBucketResult/NextContinuationToken")
             : "";
}

}  // namespace

bool is_outage(const Error& error) {
  return error.code == ETIMEDOUT || error.code == ECONNABORTED || error.code == EPROTO ||
         error.code == EKEYREJECTED || error.code == EBUSY;
}

Bucket::Bucket(Settings settings, const std::function<void()>& ready)
    : settings_(std::move(settings)),
      credentials_(settings_, ready),
      http_({settings_.scheme + "://" + settings_.host, settings_.ca_bundle, settings_.proxy},
            {[this] { return opening_request(); }, ready}) {}

Result<Fields> Bucket::head(const std::string& key, const Patience& patience) {
  return call(request_for("HEAD", key), patience).map([](Response&& response) {
    return std::move(response.headers);
  });
}

Result<Fields> Bucket::get(const std::string& key, const Sink& sink, const Patience& patience) {
  Request request = request_for("GET", key);
  request.sink = sink;
  return call(request, patience).map([](Response&& response) {
    return std::move(response.headers);
  });
}

Result<Page> Bucket::list(const PageRequest& page, const Patience& patience) {
  Request request = request_for(page);
  request.query["delimiter"] = "/";
  const auto xml = call_for_page(request, patience);
  if (!xml) return fail(xml.error());

  const std::string& prefix = request.query.at("prefix");
  Page found{.next = next_page_token(*xml)};
  for (const std::string& key : xml->all("ListBucketResult/Contents/Key")) {
    if (key.starts_with(prefix)) found.objects.push_back(key.substr(prefix.size()));
  }
  for (const std::string& key : xml->all("ListBucketResult/CommonPrefixes/Prefix")) {
    if (key.starts_with(prefix) && key.size() > prefix.size() && key.ends_with('/')) {
      found.folders.push_back(key.substr(prefix.size(), key.size() - prefix.size() - 1));
    }
  }
  return found;
}

Result<DeepPage> Bucket::list_deep(const PageRequest& page, const Patience& patience) {
  const Request request = request_for(page);
  const auto xml = call_for_page(request, patience);
  if (!xml) return fail(xml.error());

  const auto keys = xml->all("ListBucketResult/Contents/Key");
  const auto sizes = xml->all("ListBucketResult/Contents/Size");
  const auto times = xml->all("ListBucketResult/Contents/LastModified");
  if (sizes.size() != keys.size() || times.size() != keys.size()) return not_s3();
  const std::string& prefix = request.query.at("prefix");
  DeepPage found{.next = next_page_token(*xml)};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!keys[i].starts_with(prefix)) continue;
    DeepPage::Object& object = found.objects.emplace_back();
    object.key = keys[i].substr(prefix.size());
    std::from_chars(sizes[i].data(), sizes[i].data() + sizes[i].size(), object.size);
    object.modified = parse_iso_time(times[i]).value_or(WallClock::time_point());
  }
  return found;
}

Result<> Bucket::put(const std::string& key, const Fields& headers, std::string_view body) {
  Request request = request_for("PUT", key);
  request.headers = object_headers(headers);
  request.body = body;
  return call(request, kSending).map([](const Response&) {});
}

Result<Bucket::Multipart> Bucket::begin(const std::string& key, const Fields& headers) {
  Request request = request_for("POST", key);
  request.query = {{"uploads", ""}};
  request.headers = object_headers(headers);
  const auto response = call(request, kSending);
  if (!response) return fail(response.error());
  Multipart upload{key, Xml(response->body).first("InitiateMultipartUploadResult/UploadId")};
  if (upload.id.empty()) return not_s3();
  return upload;
}

Result<> Bucket::put_part(Multipart& upload, std::string_view body) {
  Request request = request_for("PUT", upload.key);
  request.query = {{"partNumber", std::to_string(upload.tags.size() + 1)}, {"uploadId", upload.id}};
  request.body = body;
  auto response = call(request, kSending);
  if (!response) return fail(response.error());
  const std::string& tag = response->headers["etag"];
  if (tag.empty() || tag.size() > kLongestS3Key) return not_s3();
  upload.tags.push_back(tag);
  return {};
}

Result<> Bucket::complete(const Multipart& upload) {
  std::string parts = "<CompleteMultipartUpload>";
  for (std::size_t i = 0; i < upload.tags.size(); ++i) {
    parts += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                         xml_escaped(upload.tags[i]));
  }
  parts += "</CompleteMultipartUpload>";
  Request request = request_for("POST", upload.key);
  request.query = {{"uploadId", upload.id}};
  request.headers = {{"content-type", "application/xml"}};
  request.body = parts;
  const auto response = call(request, kJoining);
  if (!response) return fail(response.error());
  if (Xml(response->body).all("CompleteMultipartUploadResult").empty()) return not_s3();
  return {};
}

void Bucket::abandon(const Multipart& upload) {
  Request request = request_for("DELETE", upload.key);
  request.query = {{"uploadId", upload.id}};
  // If this fails too, the parts are left to the bucket's lifecycle rule.
  std::ignore = call_once(request, {.deadline = Clock::now() + 1s});
}

std::size_t Bucket::longest_key() const {
  return kLongestS3Key - std::min(kLongestS3Key, settings_.location.prefix.size());
}

void Bucket::cancel() {
  credentials_.cancel();
  http_.cancel();
}

Request Bucket::request_for(const PageRequest& page) const {
  Request request{.method = "GET", .path = settings_.base_path + "/"};
  request.query = {{"list-type", "2"},
                   {"max-keys", std::to_string(page.most)},
                   {"prefix", settings_.location.prefix + page.prefix}};
  if (!page.token.empty()) request.query["continuation-token"] = page.token;
  return request;
}

Request Bucket::request_for(std::string method, const std::string& key) const {
  return {std::move(method), settings_.base_path + "/" + settings_.location.prefix + key};
}

Request Bucket::addressed(Request request, const Keys& keys) const {
  request.headers["host"] = settings_.host;
  if (!keys.id.empty()) sign(request, keys, settings_.region, std::time(nullptr));
  return request;
}

// No object has this key, and any answer will do.
Request Bucket::opening_request() {
  return addressed(request_for("HEAD", "connect"), credentials_.get(Clock::now()).value_or(Keys{}));
}

Result<Xml> Bucket::call_for_page(const Request& request, const Patience& patience) {
  const auto response = call(request, patience);
  if (!response) return fail(response.error());
  Xml page(response->body);
  if (page.first("ListBucketResult/IsTruncated") != "false" && next_page_token(page).empty()) {
    return not_s3();
  }
  return page;
}

Result<Response> Bucket::call(const Request& request, const Patience& patience) {
  bool delivered = false;
  Request watched = request;
  if (request.sink) {
    watched.sink = [&](std::string_view bytes) {
      delivered = true;
      return request.sink(bytes);
    };
  }
  for (int tries = 1;; ++tries) {
    auto response = call_once(watched, patience);
    if (response || delivered || tries == kTries) return response;
    if (response.error().code != EBUSY && response.error().code != ECONNABORTED) return response;
    const auto resume = Clock::now() + retry_pause(tries);
    if (resume >= std::min(patience.deadline, patience.begin_by)) return response;
    std::this_thread::sleep_until(resume);
  }
}

Result<Response> Bucket::call_once(const Request& request, const Patience& patience) {
  const auto keys = credentials_.get(patience.first_byte_due(Clock::now()));
  if (!keys) return fail(keys.error());
  auto response = http_.send(addressed(request, *keys), patience);
  if (!response) return response;

  const bool accepted = response->status == 200 || response->status == 204;
  // S3 answers a POST with 200 before it knows the outcome, and puts any error in the body.
  if (accepted && request.method != "POST") return response;
  const std::string code = Xml(response->body).first("Error/Code");
  if (accepted && code.empty()) return response;
  if (refuses_keys(response->status, code)) credentials_.refused();
  return fail(refusal(response->status, code, *keys));
}

}  // namespace lrufs::remote
