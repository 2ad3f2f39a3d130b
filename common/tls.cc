#include "common/tls.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

template <typename T, auto Free>
struct Deleter {
  void operator()(T* object) const { Free(object); }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<T, Free>>;

bool SetName(X509* certificate) {
  const Owned<X509_NAME, X509_NAME_free> name(X509_NAME_new());
  const Owned<X509_EXTENSION, X509_EXTENSION_free> host(X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_subject_alt_name, absl::StrCat("DNS:", kCertificateName).c_str()));
  const auto* text = reinterpret_cast<const unsigned char*>(kCertificateName);
  return name != nullptr && host != nullptr &&
         X509_NAME_add_entry_by_txt(name.get(), "CN", MBSTRING_ASC, text, -1, -1, 0) == 1 &&
         X509_set_subject_name(certificate, name.get()) == 1 &&
         X509_set_issuer_name(certificate, name.get()) == 1 &&
         X509_add_ext(certificate, host.get(), -1) == 1;
}

// Makes the certificate valid at any time, because the nodes' clocks may disagree. It becomes
// useless anyway when the coordinator exits, since the key is never stored.
bool SetDates(X509* certificate) {
  return ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") == 1 &&
         ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1;
}

std::string TextOf(BIO* memory) {
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(memory, &data));
  return {data, size};
}

}  // namespace

absl::StatusOr<TlsIdentity> NewTlsIdentity() {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Owned<X509, X509_free> certificate(X509_new());
  const Owned<BIO, BIO_free> key_text(BIO_new(BIO_s_mem()));
  const Owned<BIO, BIO_free> certificate_text(BIO_new(BIO_s_mem()));
  X509* const x509 = certificate.get();
  const bool made =
      key != nullptr && x509 != nullptr && X509_set_version(x509, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set(X509_get_serialNumber(x509), 1) == 1 && SetName(x509) && SetDates(x509) &&
      X509_set_pubkey(x509, key.get()) == 1 && X509_sign(x509, key.get(), EVP_sha256()) > 0 &&
      PEM_write_bio_X509(certificate_text.get(), x509) == 1 &&
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) ==
          1;
  if (!made) {
    return Failure("cannot make a certificate: %s", ERR_error_string(ERR_get_error(), nullptr));
  }
  return TlsIdentity{TextOf(certificate_text.get()), TextOf(key_text.get())};
}

}  // namespace drover
