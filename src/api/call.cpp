#include "api/call.h"

#include <algorithm>

#include "api/own_sockets.h"
#include "api/scopes.h"
#include "store/store.h"

namespace paddock::api {
namespace {

constexpr size_t max_body_bytes = 16 * mib;

Status check_fields(const Json& body, const std::vector<Call::Field>& fields) {
  if (!body.is_object()) return fail(Fault::Invalid, "the body must be a JSON object");
  for (const auto& entry : body.get_object()) {
    const std::string_view name = entry.key();
    const auto field = std::find_if(fields.begin(), fields.end(),
                                    [&](const Call::Field& known) { return known.name == name; });
    if (field == fields.end())
      return fail(Fault::Invalid, "unknown field \"{}\"", shorten(name, 64));
    const Json& value = entry.value();
    const bool is_amount = field->kind == boost::json::kind::double_ && value.is_number();
    if (value.kind() != field->kind && !value.is_null() && !is_amount) {
      return fail(Fault::Invalid, "\"{}\" must be of type {}", name,
                  std::string_view(to_string(field->kind)));
    }
    for (const Json& item : array_of(body, name)) {
      if (item.kind() == field->items) continue;
      return fail(Fault::Invalid, "each item of \"{}\" must be of type {}", name,
                  std::string_view(to_string(field->items)));
    }
  }
  return done;
}

std::optional<Strings> match(std::string_view pattern, const Strings& segments) {
  const Strings wanted = split(pattern, "/");
  if (wanted.size() != segments.size()) return std::nullopt;
  Strings parameters;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == "*") {
      parameters.push_back(percent_decode(segments[i]));
    } else if (wanted[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return parameters;
}

}  // namespace

const std::vector<Route>& all_routes() {
  static const std::vector<Route> routes = [] {
    std::vector<Route> list;
    for (const auto& group :
         {sandbox_routes(), process_routes(), budget_routes(), history_routes(), approval_routes(),
          audit_routes(), dashboard_routes(), event_routes(), file_routes(), mcp_routes(),
          contract_routes(), checkpoint_routes(), change_routes(), fork_routes(), replay_routes(),
          snapshot_routes(), transfer_routes(), trigger_routes()}) {
      list.insert(list.end(), group.begin(), group.end());
    }
    return list;
  }();
  return routes;
}

Status Call::require(std::string_view scope, std::string_view what) const {
  if (identity.has_scope(scope)) return done;
  return fail(Fault::Denied, "{} needs the scope {}, which the token {} lacks", what, scope, actor);
}

Task<Result<supervisor::EntryPtr>> Call::entry() const {
  auto found = co_await lifecycle.registry.find(owner, parameters[0]);
  const bool missing = !found && found.error().kind == Fault::NotFound;
  // The same answer for both, so that a token learns no name beyond its reach.
  if ((found && !may_touch((*found)->record().name)) || (missing && !may_touch(""))) {
    co_return fail(Fault::NotFound, "the token {} reaches no sandbox called \"{}\"", actor,
                   printable(shorten(parameters[0], 80)));
  }
  co_return found;
}

Task<Result<store::SandboxRecord>> Call::sandbox() const {
  CO_ASSIGN(const auto found, co_await entry());
  co_return found->record();
}

Task<Result<std::shared_ptr<session::Session>>> Call::awake() const {
  CO_ASSIGN(const auto found, co_await entry());
  co_return co_await lifecycle.starter.awake(found);
}

Task<Result<Json>> Call::json(const std::vector<Field>& fields) const {
  CO_ASSIGN(std::string text, co_await http::read_whole(request.body.get(), max_body_bytes));
  if (text.empty()) text = "{}";
  CO_ASSIGN(Json body, parse_json(text));
  CO_TRY(check_fields(body, fields));
  co_return body;
}

Result<std::int64_t> Call::number(std::string_view name, std::int64_t otherwise) const {
  const std::string text = request.query(name);
  if (text.empty()) return otherwise;
  if (const auto value = parse_number(text)) return *value;
  return fail(Fault::Invalid, "{} must be a whole number", name);
}

http::Response json_response(const Json& body, int status) {
  return http::make_response(status, "application/json", to_text(body) + "\n");
}

http::Response empty_response() {
  http::Response response;
  response.status = 204;
  return response;
}

http::Response error_response(const Error& error) {
  const JsonObject details{{"code", fault_code(error.kind)}, {"message", error.message}};
  return json_response(JsonObject{{"error", details}}, http::status_for(error.kind));
}

bool Router::is_revoked() const {
  if (!has_seen_token()) return false;
  const auto now = identify_token(latest_.digest, facilities_.config);
  return !now || *now != latest_;
}

// A relay, such as `paddock ui`, names the TCP client for which it calls.
Task<Status> Router::check_client(const http::Request& request) const {
  for (const auto& field : request.headers) {
    if (!equal_ignoring_case(field.name, "paddock-client")) continue;
    CO_ASSIGN(const SocketName client, SocketName::parse(field.value));
    // A client that has gone reads no reply, so only a change needs it to be there still.
    const auto check = [&] {
      return request.method == "GET" ? check_not_own(client) : check_open_and_not_own(client);
    };
    CO_TRY(co_await facilities_.workers.run(check));
  }
  co_return done;
}

Reply Router::answer(const Route& route, Call& call) const {
  const Need need = need_of(route.method, route.path, facilities_.config.is_service());
  CO_TRY(check_need(call.identity, need));
  if (peer_.enclosed && need.scopes == Strings{"approve"})
    co_return fail(Fault::Denied, "no approval comes from a jail or another inner PID namespace");
  CO_TRY(co_await check_client(call.request));
  if (!call.may_touch("") && route.path.starts_with("/v1/sandboxes/*"))
    CO_TRY(co_await call.entry());
  co_return co_await route.answer(call);
}

Task<http::Response> Router::handle(http::Request request) {
  if (refusal_) co_return error_response(*refusal_);
  const auto identity = identify(peer_, request.headers.get("authorization"), facilities_.config);
  if (!identity) {
    http::Response response = error_response(identity.error());
    if (!peer_.on_tcp) co_return response;
    response.status = 401;
    response.headers.add("WWW-Authenticate", "Bearer");
    co_return response;
  }
  latest_ = *identity;
  const Strings segments = split(request.path(), "/");
  for (const Route& route : all_routes()) {
    auto parameters = route.method == request.method ? match(route.path, segments) : std::nullopt;
    if (!parameters) continue;
    Call call{facilities_,
              backend_.lifecycle,
              identity->owner,
              std::move(request),
              std::move(*parameters),
              identity->actor,
              *identity,
              backend_};
    auto response = co_await answer(route, call);
    if (!response) co_return error_response(response.error());
    co_return std::move(*response);
  }
  co_return error_response(fail(Fault::NotFound, "this daemon has no route {} {}",
                                printable(request.method),
                                printable(shorten(request.path(), 200))));
}

}  // namespace paddock::api
