#include "store/remote/certificates.h"

#include <openssl/ssl.h>
#include <openssl/x509_vfy.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace lrufs::remote {
namespace {

// OpenSSL looks where the system that it was built for keeps them. A portable program brings its
// own OpenSSL, and has to find out which system it is on. OpenSSL's two variables still count.
int load_system_certificates(X509_STORE* store) {
  constexpr std::array kBundles{
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
      "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat, Amazon Linux
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
      "/etc/ssl/ca-bundle.pem",                             // SUSE
  };
  const char* file = std::getenv("SSL_CERT_FILE");
  const char* folder = std::getenv("SSL_CERT_DIR");
  for (const char* bundle : kBundles) {
    if (file == nullptr && ::access(bundle, R_OK) == 0) file = bundle;
  }
  if (file == nullptr || X509_STORE_load_locations(store, file, nullptr) != 1) {
    X509_STORE_set_default_paths(store);
  }
  return X509_STORE_load_locations(store, nullptr,
                                   folder != nullptr && *folder != 0 ? folder : "/etc/ssl/certs");
}

std::shared_ptr<X509_STORE> read_certificates(const std::filesystem::path& bundle) {
  std::shared_ptr<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  if (!store) return nullptr;
  // As in curl, any certificate of the bundle may end a chain, not only a root.
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  const int loaded = bundle.empty()
                         ? load_system_certificates(store.get())
                         : X509_STORE_load_locations(store.get(), bundle.c_str(), nullptr);
  return loaded == 1 ? store : nullptr;
}

}  // namespace

bool Certificates::install(SSL_CTX* context) {
  const std::scoped_lock lock(mutex_);
  if (!store_) store_ = read_certificates(bundle_);
  return store_ && SSL_CTX_set1_verify_cert_store(context, store_.get()) == 1;
}

}  // namespace lrufs::remote
