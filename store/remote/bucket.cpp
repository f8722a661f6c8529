#include "store/remote/bucket.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "store/remote/signature.h"
#include "store/remote/xml.h"

namespace lrufs::remote {
namespace {

using namespace std::chrono_literals;

constexpr int kTries = 3;
constexpr auto kFirstRetry = 50ms;
constexpr auto kKeysLast = 2s;
constexpr std::size_t kLongestS3Key = 1024;
constexpr Patience kSending{.slowest = 4 << 10};
constexpr Patience kJoining{.slack = 10min};

struct KnownRefusal {
  std::string_view code;
  int error;
  std::string_view advice;
};

constexpr std::string_view kWrongKeys =
    "the server refuses the credentials; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
constexpr std::string_view kWrongToken =
    "the server refuses the session token; renew AWS_SESSION_TOKEN or the credentials file";
constexpr std::string_view kWrongRegion = "the bucket is in another region; set AWS_REGION";
constexpr std::string_view kServerBusy = "the server is busy or failing";
constexpr std::array<KnownRefusal, 14> kKnownRefusals{{
    {"InvalidAccessKeyId", EKEYREJECTED, kWrongKeys},
    {"SignatureDoesNotMatch", EKEYREJECTED, kWrongKeys},
    {"ExpiredToken", EKEYREJECTED, kWrongToken},
    {"InvalidToken", EKEYREJECTED, kWrongToken},
    {"TokenRefreshRequired", EKEYREJECTED, kWrongToken},
    {"AuthorizationHeaderMalformed", EKEYREJECTED, kWrongRegion},
    {"IllegalLocationConstraintException", EKEYREJECTED, kWrongRegion},
    {"PermanentRedirect", EKEYREJECTED, kWrongRegion},
    {"NoSuchBucket", EKEYREJECTED, "the bucket does not exist; create it, or correct --remote"},
    {"InvalidBucketName", EKEYREJECTED, "the bucket's name is not valid; correct --remote"},
    {"RequestTimeTooSkewed", EKEYREJECTED, "this machine's clock is wrong; set it"},
    {"InternalError", EBUSY, kServerBusy},
    {"RequestTimeout", EBUSY, kServerBusy},
    {"SlowDown", EBUSY, kServerBusy},
}};

// The server's own words are never passed on: they may quote the keys or the endpoint.
Error refusal(long status, std::string_view code, const Keys& keys) {
  const auto* known = std::ranges::find(kKnownRefusals, code, &KnownRefusal::code);
  if (known != kKnownRefusals.end()) {
    return {known->error, fmt::format("{} ({})", known->advice, known->code)};
  }
  const auto with_status = [&](int error, std::string_view text) {
    return Error{error, fmt::format("{} (HTTP {})", text, status)};
  };
  if (status == 404) return with_status(ENOENT, "the server finds nothing; check AWS_ENDPOINT_URL");
  if (status == 401) return with_status(EKEYREJECTED, kWrongKeys);
  if (status == 403) {
    return with_status(EACCES, keys.id.empty()
                                   ? "no credentials were found; set AWS_ACCESS_KEY_ID and "
                                     "AWS_SECRET_ACCESS_KEY"
                                   : "access is denied; check the bucket's policy");
  }
  if (status / 100 == 3) {
    return with_status(EKEYREJECTED, "the server redirects; check AWS_REGION and AWS_ENDPOINT_URL");
  }
  if (status == 408 || status == 429 || status >= 500) return with_status(EBUSY, kServerBusy);
  return with_status(EINVAL, "the server refuses the request");
}

tl::unexpected<Error> not_s3() {
  return fail(EBADMSG, "the server does not answer as S3 does; check AWS_ENDPOINT_URL");
}

// Spread out, so that a fleet does not come back all at once.
Clock::duration retry_pause(int tries) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Clock::duration longest = kFirstRetry * (1 << (2 * (tries - 1)));
  return longest / 2 + Clock::duration(random() % (longest.count() / 2));
}

Fields with_content_type(Fields headers) {
  headers["content-type"] = "application/octet-stream";
  return headers;
}

}  // namespace

bool is_outage(const Error& error) {
  return error.code == ETIMEDOUT || error.code == ECONNABORTED || error.code == EPROTO ||
         error.code == EKEYREJECTED || error.code == EBUSY;
}

Bucket::Bucket(Settings settings)
    : settings_(std::move(settings)),
      http_(settings_.scheme + "://" + settings_.host, settings_.ca_bundle),
      keys_(settings_.keys()),
      keys_read_at_(Clock::now()) {}

Result<Fields> Bucket::head(const std::string& key, const Patience& patience) {
  return call(request_for("HEAD", key), patience).map([](Response&& response) {
    return std::move(response.headers);
  });
}

Result<> Bucket::get(const std::string& key, const Sink& sink, const Patience& patience) {
  Request request = request_for("GET", key);
  request.sink = sink;
  return call(request, patience).map([](const Response&) {});
}

Result<Page> Bucket::list(const PageRequest& page, const Patience& patience) {
  const std::string prefix = settings_.location.prefix + page.prefix;
  Request request{.method = "GET", .path = settings_.base_path + "/"};
  request.query = {{"list-type", "2"},
                   {"delimiter", "/"},
                   {"max-keys", std::to_string(page.most)},
                   {"prefix", prefix}};
  if (!page.token.empty()) request.query["continuation-token"] = page.token;
  const auto response = call(request, patience);
  if (!response) return fail(response.error());

  const Xml xml(response->body);
  const std::string truncated = xml.first("ListBucketResult/IsTruncated");
  Page found;
  if (truncated == "true") found.next = xml.first("ListBucketResult/NextContinuationToken");
  if (truncated != "false" && found.next.empty()) return not_s3();
  for (const std::string& key : xml.all("ListBucketResult/Contents/Key")) {
    if (key.starts_with(prefix)) found.objects.push_back(key.substr(prefix.size()));
  }
  for (const std::string& key : xml.all("ListBucketResult/CommonPrefixes/Prefix")) {
    if (key.starts_with(prefix) && key.size() > prefix.size() && key.ends_with('/')) {
      found.folders.push_back(key.substr(prefix.size(), key.size() - prefix.size() - 1));
    }
  }
  return found;
}

Result<> Bucket::put(const std::string& key, const Fields& headers, std::string_view body) {
  Request request = request_for("PUT", key);
  request.headers = with_content_type(headers);
  request.body = body;
  return call(request, kSending).map([](const Response&) {});
}

Result<Bucket::Multipart> Bucket::begin(const std::string& key, const Fields& headers) {
  Request request = request_for("POST", key);
  request.query = {{"uploads", ""}};
  request.headers = with_content_type(headers);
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

Request Bucket::request_for(std::string method, const std::string& key) const {
  return {std::move(method), settings_.base_path + "/" + settings_.location.prefix + key};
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

Result<Response> Bucket::call_once(Request request, const Patience& patience) {
  const Keys current = keys();
  request.headers["host"] = settings_.host;
  if (!current.id.empty()) sign(request, current, settings_.region, std::time(nullptr));
  auto response = http_.send(request, patience);
  if (!response) return response;

  const bool accepted = response->status == 200 || response->status == 204;
  // S3 answers a POST with 200 before it knows the outcome, and puts any error in the body.
  if (accepted && request.method != "POST") return response;
  const std::string code = Xml(response->body).first("Error/Code");
  if (accepted && code.empty()) return response;
  return fail(refusal(response->status, code, current));
}

Keys Bucket::keys() {
  const std::scoped_lock lock(keys_mutex_);
  if (Clock::now() - keys_read_at_ > kKeysLast) {
    // A file that is being rewritten has no keys for a moment.
    if (Keys fresh = settings_.keys(); !fresh.secret.empty()) keys_ = std::move(fresh);
    keys_read_at_ = Clock::now();
  }
  return keys_;
}

}  // namespace lrufs::remote
