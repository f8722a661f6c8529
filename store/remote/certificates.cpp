#include "store/remote/certificates.h"

#include <openssl/ssl.h>
#include <openssl/x509_vfy.h>

namespace lrufs::remote {
namespace {

std::shared_ptr<X509_STORE> read_certificates(const std::filesystem::path& bundle) {
  std::shared_ptr<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  if (!store) return nullptr;
  // As in curl, any certificate of the bundle may end a chain, not only a root.
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  const int loaded = bundle.empty()
                         ? X509_STORE_set_default_paths(store.get())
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
