#pragma once

#include "api/call.h"
#include "e2b/errors.h"
#include "e2b/tokens.h"

namespace paddock::e2b {

using api::Call;
using api::RawReply;
using api::Reply;

// Values of E2b-Sandbox-Port. The control plane's requests have none.
inline constexpr int control_plane = 0;
inline constexpr int envd_port = 49983;
inline constexpr int interpreter_port = 49999;

// What Paddock says that it is. The SDKs choose what they send by this.
inline constexpr std::string_view envd_version = "0.5.7";

// The most that a request's JSON may take. Files come by a route of their own.
inline constexpr size_t max_message_bytes = 16 * mib;

// One route of E2B's protocol. For one that is inside a sandbox, the sandbox runs by the time of
// `answer`, and the call's first parameter is its id, before those of the path.
struct Route {
  int port = control_plane;
  std::string_view method;
  std::string_view path;  // with each parameter's name in braces
  // The native route whose scopes it needs, and under whose name it goes on the timeline.
  contract::Operation counts_as;
  std::function<RawReply(Call&)> answer;
  TokenKind token = TokenKind::Access;

  // For requests that lack E2B's headers, as to a signed URL or to a port's host name. `claims`
  // takes the place of port, method and path, and is asked before any route that has none.
  std::function<bool(const config::DaemonConfig&, const http::Request&)> claims;
  // Takes the place of the headers' key or token. Only such a route is open to a browser's pages.
  std::function<Task<Result<Pass>>(api::Backend&, const http::Request&)> authenticate;
};

using Routes = std::vector<Route>;

// Each is in the file of its name, and routes.cpp lists them.
Routes port_routes();
Routes code_routes();
Routes sandbox_routes();
Routes process_routes();
Routes listing_routes();
Routes file_routes();
Routes filesystem_routes();

const Routes& all_routes();

// The request's body. No body is an empty object.
Reply<Json> read_json(Call& call);

// The same as a struct with fields(). A member that it does not list is refused by name.
template <contract::Described Request>
Reply<Request> read_body(Call& call) {
  CO_ASSIGN(const Json body, co_await read_json(call));
  co_return contract::decode<Request>(body, contract::Sender::Client);
}

// Refuses a user other than E2B's default one. Empty stands for that.
Status check_user(std::string_view name);

}  // namespace paddock::e2b
