#include "http/tls_server.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace paddock::http {
namespace {

Error cannot_use(const std::string& file, std::string_view as) {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return error_from_code(ERR_GET_REASON(code), "cannot read " + file);
  const char* reason = ERR_reason_error_string(code);
  return fail(Fault::Invalid, "cannot use {} as {}: {}", file, as,
              reason != nullptr ? reason : "it is not PEM");
}

int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

}  // namespace

Result<TlsServer> TlsServer::open(const std::string& certificate_file,
                                  const std::string& key_file) {
  TlsServer server;
  server.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = server.context_.get();
  if (context == nullptr) return fail("cannot set up TLS");
  ERR_clear_error();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_default_passwd_cb(context, no_password);
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1)
    return cannot_use(certificate_file, "a certificate");
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return cannot_use(key_file, "the certificate's key");
  }
  return server;
}

Result<SslPtr> TlsServer::new_session() const {
  SslPtr ssl(SSL_new(context_.get()));
  if (!ssl) return fail("cannot start a TLS session");
  SSL_set_accept_state(ssl.get());
  return ssl;
}

}  // namespace paddock::http
