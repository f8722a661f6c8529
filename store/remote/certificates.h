#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <utility>

struct ssl_ctx_st;
struct x509_store_st;

namespace lrufs::remote {

// The certificates to trust, read once for all connections: OpenSSL 3 takes longer to parse the
// system's than most servers take to answer. Any thread may call it.
class Certificates {
 public:
  // An empty `bundle` stands for the system's.
  explicit Certificates(std::filesystem::path bundle) : bundle_(std::move(bundle)) {}

  // Has a connection verify its peer against them. False if they cannot be read.
  bool install(ssl_ctx_st* context);

 private:
  const std::filesystem::path bundle_;
  std::mutex mutex_;
  std::shared_ptr<x509_store_st> store_;  // null until they have been read
};

}  // namespace lrufs::remote
