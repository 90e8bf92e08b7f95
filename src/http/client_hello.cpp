#include "http/client_hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "http/stream.h"

namespace paddock::http {
namespace {

using Name = Result<std::optional<std::string>>;

// The extension holds a list length, then one entry: type 0, a length and the name.
Name parse_extension(std::string_view bytes) {
  const auto length_at = [&](size_t at) -> size_t {
    return (static_cast<unsigned char>(bytes[at]) * 256U) +
           static_cast<unsigned char>(bytes[at + 1]);
  };
  if (bytes.size() < 6 || length_at(0) != bytes.size() - 2 || bytes[2] != 0 ||
      length_at(3) != bytes.size() - 5) {
    return fail(Fault::Invalid, "the TLS handshake must name exactly one server");
  }
  return std::string(bytes.substr(5));
}

int take_name(SSL* ssl, int* /*alert*/, void* /*argument*/) {
  const unsigned char* data = nullptr;
  size_t size = 0;
  const bool named = SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &data, &size) == 1;
  *static_cast<Name*>(SSL_get_app_data(ssl)) =
      named ? parse_extension({reinterpret_cast<const char*>(data), size}) : Name(std::string());
  return SSL_CLIENT_HELLO_RETRY;
}

SSL_CTX* parsing_context() {
  static SSL_CTX* const context = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_server_method());
    if (made != nullptr) SSL_CTX_set_client_hello_cb(made, take_name, nullptr);
    return made;
  }();
  return context;
}

}  // namespace

// OpenSSL does the parsing: a handshake is begun on a copy of the bytes and given up at the hello.
Name server_name_in_hello(std::string_view bytes) {
  const SslPtr ssl(SSL_new(parsing_context()));
  if (!ssl) return fail("cannot start a TLS session");
  Name name = std::nullopt;
  SSL_set_app_data(ssl.get(), &name);
  BIO* input = BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size()));
  BIO_set_mem_eof_return(input, -1);
  SSL_set_bio(ssl.get(), input, BIO_new(BIO_s_null()));
  ERR_clear_error();
  const int outcome = SSL_get_error(ssl.get(), SSL_accept(ssl.get()));
  ERR_clear_error();
  if (outcome == SSL_ERROR_WANT_CLIENT_HELLO_CB || outcome == SSL_ERROR_WANT_READ) return name;
  return fail(Fault::Invalid, "the TLS handshake is malformed");
}

}  // namespace paddock::http
