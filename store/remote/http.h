#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "store/remote/patience.h"
#include "store/util/error.h"

namespace lrufs::remote {

// Header names are in lower case.
using Fields = std::map<std::string, std::string>;

// Takes the next bytes of a stream, and may block, which is not held against the server. An error
// ends the stream.
using Sink = std::function<Result<>(std::string_view)>;

struct Request {
  std::string method;
  std::string path;  // not yet encoded, like the query
  Fields query;
  Fields headers;
  std::string_view body;
  Sink sink;  // takes the body of a 200 in place of the response
};

struct Response {
  long status = 0;
  Fields headers;
  std::string body;
};

// The path and the query, in the one spelling that S3 signs.
std::string encoded_path(const Request& request);
std::string encoded_query(const Request& request);

// Sends requests to one origin, from any thread, over connections that it keeps. It verifies TLS,
// follows no redirect and uses no proxy.
class Http {
 public:
  Http(std::string origin, std::filesystem::path ca_bundle);
  ~Http();

  // Fails with ETIMEDOUT, ECONNABORTED if there was no whole answer, EPROTO if TLS could not be
  // verified, ECANCELED, or the sink's error.
  Result<Response> send(const Request& request, const Patience& patience);

  // Ends all requests, present and future, within a moment.
  void cancel() { cancelled_ = true; }
  // When a byte last went either way, on any connection.
  [[nodiscard]] Clock::time_point last_traffic() const { return last_traffic_; }

 private:
  class Connection;

  const std::string origin_;
  const std::filesystem::path ca_bundle_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<Clock::time_point> last_traffic_ = Clock::now();

  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;  // the warmest last
};

}  // namespace lrufs::remote
