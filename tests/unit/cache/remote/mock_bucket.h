#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "store/remote/bucket.h"
#include "tests/unit/remote/mock_server.h"

namespace lrufs::test {

// A bucket in memory, behind a MockServer. Each object is a second newer than the one before.
class MockBucket {
 public:
  static constexpr const char* kUrl = "s3://bucket";
  // Changes an answer on its way. It may call `server().hold()`.
  using Meddler = std::function<void(const Seen&, Reply&)>;

  MockBucket();

  MockServer& server() { return server_; }
  void meddle(Meddler meddler);

  // Goes through the server, as another machine's upload would.
  void publish(const std::string& path, const std::string& value, std::uint32_t mode = 0644);
  // None if there is no whole value.
  std::optional<std::string> published(const std::string& path);
  // Puts any bytes at any key.
  void put_object(const std::string& key, std::string bytes, std::string mode = "644");
  void damage(const std::string& path);

 private:
  struct Object {
    std::string bytes;
    std::string mode;
    int time = 0;
  };

  Reply answer(const Seen& request);
  Reply list(const Seen& request) const;

  std::recursive_mutex mutex_;
  std::map<std::string, Object> objects_;
  int time_ = 0;
  Meddler meddler_;
  MockServer server_;
  remote::Bucket client_;
};

}  // namespace lrufs::test
