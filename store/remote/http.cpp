#include "store/remote/http.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

namespace lrufs::remote {
namespace {

// Bounds on what a server can make us hold. A full page of the longest keys takes about 1.3 MiB.
constexpr std::size_t kLargestBody = 4 << 20;
constexpr std::size_t kMostHeaders = 200;
constexpr int kPollMilliseconds = 25;

std::string percent_encoded(std::string_view text, std::string_view spared) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || spared.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

// libcurl's detailed messages name the host, so only its fixed ones are passed on.
Error transport_error(CURLcode code) {
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    return {
        EPROTO,
        "the server's TLS certificate cannot be verified; check the endpoint and AWS_CA_BUNDLE"};
  }
  return {ECONNABORTED, fmt::format("the server cannot be reached ({}); check AWS_ENDPOINT_URL and "
                                    "the network",
                                    curl_easy_strerror(code))};
}

// One request on its way: what has come back, and how fast.
class Exchange {
 public:
  Exchange(CURL* easy, const Request& request, const Patience& patience)
      : easy_(easy), request_(request), pace_(patience, Clock::now()) {}

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    return static_cast<Exchange*>(self)->take_header({data, size}) ? size : 0;
  }
  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    return static_cast<Exchange*>(self)->take_body({data, size}) ? size : 0;
  }

  // Gives whether any bytes have moved since the last call.
  bool note_progress() {
    curl_off_t sent = 0;
    curl_easy_getinfo(easy_, CURLINFO_SIZE_UPLOAD_T, &sent);
    const std::uint64_t moved = received_ + static_cast<std::uint64_t>(sent);
    if (moved <= moved_) return false;
    pace_.moved(moved - moved_, Clock::now());
    moved_ = moved;
    return true;
  }
  [[nodiscard]] bool is_overdue() const { return pace_.is_overdue(Clock::now()); }

  Result<Response> outcome(CURLcode code) {
    if (refusal_) return fail(*refusal_);
    if (code != CURLE_OK) return fail(transport_error(code));
    response_.status = status();
    return std::move(response_);
  }

 private:
  [[nodiscard]] long status() const {
    long status = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  bool take_header(std::string_view line) {
    received_ += line.size();
    const auto colon = line.find(':');
    const auto value = line.find_first_not_of(" \t\r\n", colon + 1);
    if (colon == std::string_view::npos || value == std::string_view::npos) return true;
    std::string name(line.substr(0, colon));
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    response_.headers[name] = line.substr(value, line.find_last_not_of(" \t\r\n") + 1 - value);
    return response_.headers.size() <= kMostHeaders;
  }

  bool take_body(std::string_view bytes) {
    received_ += bytes.size();
    if (!request_.sink || status() != 200) {
      response_.body += bytes;
      return response_.body.size() <= kLargestBody;
    }
    const auto before = Clock::now();
    if (auto taken = request_.sink(bytes); !taken) refusal_ = taken.error();
    pace_.excuse(Clock::now() - before);
    return !refusal_;
  }

  CURL* easy_;
  const Request& request_;
  Response response_;
  std::optional<Error> refusal_;  // of the sink
  std::uint64_t received_ = 0;
  std::uint64_t moved_ = 0;
  Pace pace_;
};

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

HeaderList header_list(const Request& request) {
  // A name without a value drops the header that libcurl would add.
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  if (!request.headers.contains("content-type")) list = curl_slist_append(list, "Content-Type:");
  for (const auto& [name, value] : request.headers) {
    list = curl_slist_append(list, fmt::format("{}: {}", name, value).c_str());
  }
  return {list, curl_slist_free_all};
}

}  // namespace

std::string encoded_path(const Request& request) {
  return percent_encoded(request.path, "-._~/");
}

std::string encoded_query(const Request& request) {
  std::string query;
  for (const auto& [name, value] : request.query) {
    if (!query.empty()) query += '&';
    query += name + "=" + percent_encoded(value, "-._~");
  }
  return query;
}

// Driven through libcurl's multi interface, because its own time-outs count in whole seconds
// while nothing moves, and cannot be cancelled.
class Http::Connection {
 public:
  explicit Connection(Http& http) : http_(http) {}

  Result<Response> send(const Request& request, const Patience& patience) {
    if (!easy_ || !multi_) return fail(transport_error(CURLE_FAILED_INIT));
    Exchange exchange(easy_.get(), request, patience);
    const HeaderList headers = header_list(request);
    curl_easy_reset(easy_.get());
    confine();
    describe(request);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_HEADERFUNCTION, &Exchange::on_header);
    set(CURLOPT_HEADERDATA, &exchange);
    set(CURLOPT_WRITEFUNCTION, &Exchange::on_body);
    set(CURLOPT_WRITEDATA, &exchange);

    curl_multi_add_handle(multi_.get(), easy_.get());
    auto response = drive(exchange);
    curl_multi_remove_handle(multi_.get(), easy_.get());
    return response;
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  // TLS is verified, and redirects are not followed, by default.
  void confine() {
    set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    set(CURLOPT_QUICK_EXIT, 1L);  // giving up does not wait for a name server
#endif
    if (!http_.ca_bundle_.empty()) set(CURLOPT_CAINFO, http_.ca_bundle_.c_str());
  }

  void describe(const Request& request) {
    std::string url = http_.origin_ + encoded_path(request);
    if (!request.query.empty()) url += "?" + encoded_query(request);
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "lrufs");
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_BUFFERSIZE, 256L << 10);
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (request.method == "PUT" || request.method == "POST") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    }
  }

  Result<Response> drive(Exchange& exchange) {
    while (!http_.cancelled_) {
      int count = 0;
      if (curl_multi_perform(multi_.get(), &count) != CURLM_OK) {
        return exchange.outcome(CURLE_FAILED_INIT);
      }
      if (exchange.note_progress()) http_.last_traffic_ = Clock::now();
      if (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
        return exchange.outcome(done->data.result);
      }
      if (exchange.is_overdue()) {
        return fail(ETIMEDOUT,
                    "the server answers too slowly, or not at all; check it and the network");
      }
      curl_multi_poll(multi_.get(), nullptr, 0, kPollMilliseconds, nullptr);
    }
    return fail(ECANCELED);
  }

  Http& http_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(),
                                                               curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

Http::Http(std::string origin, std::filesystem::path ca_bundle)
    : origin_(std::move(origin)), ca_bundle_(std::move(ca_bundle)) {
  static std::once_flag initialized;
  std::call_once(initialized, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
}

Http::~Http() = default;

Result<Response> Http::send(const Request& request, const Patience& patience) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<Connection>(*this));
  auto connection = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  auto response = connection->send(request, patience);
  lock.lock();
  idle_.push_back(std::move(connection));
  return response;
}

}  // namespace lrufs::remote
