#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "store/remote/http.h"
#include "store/remote/settings.h"
#include "store/util/error.h"

namespace lrufs::remote {

// What one request lists of the keys that start with a prefix. The prefix is left off.
struct Page {
  std::vector<std::string> objects;
  std::vector<std::string> folders;  // without their slash
  std::string next;                  // asks for the next page; empty on the last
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
  explicit Bucket(Settings settings);

  // Gives the object's headers.
  Result<Fields> head(const std::string& key, const Patience& patience);
  // Does not try again once the sink has had bytes.
  Result<> get(const std::string& key, const Sink& sink, const Patience& patience);
  // Gives one page of a folder, without what lies in the folders beneath it.
  Result<Page> list(const PageRequest& page, const Patience& patience);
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
  void cancel() { http_.cancel(); }
  [[nodiscard]] Clock::time_point last_traffic() const { return http_.last_traffic(); }

 private:
  [[nodiscard]] Request request_for(std::string method, const std::string& key) const;
  Result<Response> call(const Request& request, const Patience& patience);
  Result<Response> call_once(Request request, const Patience& patience);
  Keys keys();

  const Settings settings_;
  Http http_;

  std::mutex keys_mutex_;
  Keys keys_;
  Clock::time_point keys_read_at_;
};

}  // namespace lrufs::remote
