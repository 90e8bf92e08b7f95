#include "server/pages_tls.h"

#include "api/ports/page_name.h"
#include "config/daemon_config.h"
#include "http/authority.h"
#include "http/client_hello.h"

namespace paddock::server {
namespace {

// It stays in the stream's input, for the handshake.
Task<Result<std::string>> await_server_name(http::Stream& stream, Duration timeout) {
  for (;;) {
    CO_ASSIGN(const auto name, http::server_name_in_hello(stream.input()));
    if (name) co_return *name;
    CO_ASSIGN(const bool more, co_await stream.fill(timeout));
    if (!more) co_return fail("the client left during the handshake");
  }
}

Result<http::SslPtr> session_for(const Facilities& facilities, const std::string& name,
                                 const std::optional<http::TlsServer>& named) {
  const std::string& domain = facilities.config.ports.domain.host;
  const auto page = api::ports::PageName::parse(name, domain);
  if (named && (!page || page->key.empty())) return named->new_session();
  // No stranger gets a certificate for a name of its choosing beyond the domain.
  return facilities.authority.new_http1_session(page ? page->beneath(domain) : domain);
}

}  // namespace

Task<Status> secure_for_pages(const Facilities& facilities, http::Stream& stream,
                              std::optional<http::TlsServer> named, Duration timeout) {
  CO_TRY(co_await stream.fill(timeout));
  if (!http::begins_tls(stream.input())) {
    if (facilities.config.ports.takes_plain_http()) co_return done;
    co_return fail("beyond loopback there is only TLS");
  }
  CO_ASSIGN(const std::string name, co_await await_server_name(stream, timeout));
  CO_ASSIGN(auto session, session_for(facilities, name, named));
  co_return co_await stream.start_tls(std::move(session), timeout);
}

}  // namespace paddock::server
