#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace lrufs::remote {

// SHA-256 of bytes that arrive in pieces. Digests are raw bytes.
class Sha256 {
 public:
  static constexpr std::size_t kSize = 32;

  Sha256();
  void add(std::string_view bytes);
  // Ends the use of this object.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
std::string hex(std::string_view bytes);

}  // namespace lrufs::remote
