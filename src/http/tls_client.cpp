#include "http/tls_client.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace paddock::http {
namespace {

Result<SSL_CTX*> new_context(const Strings& roots) {
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                            SSL_CTX_free);
  if (!context) return fail("cannot set up TLS");
  for (const std::string& file : roots) {
    if (SSL_CTX_load_verify_file(context.get(), file.c_str()) != 1) {
      ERR_clear_error();
      return fail("cannot read the certificates in {}", file);
    }
  }
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Many servers close without TLS's farewell. HTTP's own framing shows a cut message.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  return context.release();
}

}  // namespace

Result<SslPtr> TlsClient::new_session(const std::string& host, std::string_view protocols) {
  if (context_ == nullptr) {
    ASSIGN(SSL_CTX* const made, new_context(roots_));
    context_.reset(made, SSL_CTX_free);
  }
  SslPtr ssl(SSL_new(context_.get()));
  if (!ssl) return fail("cannot start a TLS session");
  X509_VERIFY_PARAM* checks = SSL_get0_param(ssl.get());
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool named = Address::parse(host)
                         ? X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1
                         : X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) == 1 &&
                               SSL_set_tlsext_host_name(ssl.get(), host.c_str()) == 1;
  if (!named ||
      SSL_set_alpn_protos(ssl.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                          protocols.size()) != 0) {
    return fail("cannot start a TLS session");
  }
  SSL_set_connect_state(ssl.get());
  return ssl;
}

}  // namespace paddock::http
