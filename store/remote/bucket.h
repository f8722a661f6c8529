#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "store/remote/credentials.h"
#include "store/remote/http.h"
#include "store/remote/settings.h"
#include "store/remote/xml.h"
#include "store/util/error.h"

namespace lrufs::remote {

// What one request lists of the keys that start with a prefix. The prefix is left off.
struct Page {
  std::vector<std::string> objects;
  std::vector<std::string> folders;  // without their slash
  std::string next;                  // asks for the next page; empty on the last
};

// The same, with all that lies in the folders beneath.
struct DeepPage {
  struct Object {
    std::string key;
    std::uint64_t size = 0;
    WallClock::time_point modified;
  };

  std::vector<Object> objects;
  std::string next;
};

struct PageRequest {
  std::string prefix;
  std::string token;
  int most = 1000;
};

// Whether other requests would fare no better, so that the server should be left alone.
bool is_outage(const Error& error);

// S3's calls, from any thread. Keys are relative to the location's prefix. A busy server or a
// broken connection gets a few more tries. Beside the errors of `Http`:
//   ENOENT        no such key
//   EACCES        not allowed, which without the right to list is also the answer for no such key
//   EKEYREJECTED  the keys, the bucket, the region or the clock are wrong
//   EBUSY         the server stayed busy, or failed
//   EINVAL        any other refusal
//   EBADMSG       an answer that is not S3's
class Bucket {
 public:
  // `ready` is told, on another thread, of keys or a connection that a request may have lacked.
  explicit Bucket(Settings settings, const std::function<void()>& ready = [] {});

  // Gives the object's headers.
  Result<Fields> head(const std::string& key, const Patience& patience);
  // Gives them too. Does not try again once the sink has had bytes.
  Result<Fields> get(const std::string& key, const Sink& sink, const Patience& patience);
  // Gives one page of a folder, without what lies in the folders beneath it.
  Result<Page> list(const PageRequest& page, const Patience& patience);
  Result<DeepPage> list_deep(const PageRequest& page, const Patience& patience);
  Result<> put(const std::string& key, const Fields& headers, std::string_view body);

  // An object that is sent in parts. It appears, whole, at `complete`.
  struct Multipart {
    std::string key;
    std::string id;
    std::vector<std::string> tags;  // of the parts so far
  };
  Result<Multipart> begin(const std::string& key, const Fields& headers);
  Result<> put_part(Multipart& upload, std::string_view body);
  Result<> complete(const Multipart& upload);
  void abandon(const Multipart& upload);

  // The longest key that fits behind the prefix.
  [[nodiscard]] std::size_t longest_key() const;
  // As for `Http`.
  void cancel();
  [[nodiscard]] Clock::time_point last_traffic() const { return http_.last_traffic(); }

 private:
  [[nodiscard]] Request request_for(std::string method, const std::string& key) const;
  Result<Response> call(const Request& request, const Patience& patience);
  Result<Response> call_once(const Request& request, const Patience& patience);
  Result<Xml> call_for_page(const Request& request, const Patience& patience);
  [[nodiscard]] Request request_for(const PageRequest& page) const;
  [[nodiscard]] Request addressed(Request request, const Keys& keys) const;
  Request opening_request();

  const Settings settings_;
  Credentials credentials_;
  Http http_;
};

}  // namespace lrufs::remote
