#include "store/remote/digest.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <cstdlib>

namespace lrufs::remote {
namespace {

// Hashing fails only for lack of memory, and a digest that was not computed must never compare
// equal.
void require_hashed(bool succeeded) {
  if (!succeeded) std::abort();
}

unsigned char* digest_bytes(std::string& digest) {
  return reinterpret_cast<unsigned char*>(digest.data());
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require_hashed(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::add(std::string_view bytes) {
  require_hashed(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256::finish() {
  std::string digest(kSize, '\0');
  require_hashed(EVP_DigestFinal_ex(context_.get(), digest_bytes(digest), nullptr) == 1);
  return digest;
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string digest(Sha256::kSize, '\0');
  require_hashed(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                      reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                      digest_bytes(digest), nullptr) != nullptr);
  return digest;
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

}  // namespace lrufs::remote
