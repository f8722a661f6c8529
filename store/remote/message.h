#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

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

}  // namespace lrufs::remote
