#include "api/call.h"

#include <algorithm>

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

const std::vector<Route>& all_routes() {
  static const std::vector<Route> routes = [] {
    std::vector<Route> list = sandbox_routes();
    for (const Route& route : process_routes()) list.push_back(route);
    for (const Route& route : budget_routes()) list.push_back(route);
    for (const Route& route : history_routes()) list.push_back(route);
    for (const Route& route : approval_routes()) list.push_back(route);
    for (const Route& route : audit_routes()) list.push_back(route);
    for (const Route& route : dashboard_routes()) list.push_back(route);
    return list;
  }();
  return routes;
}

}  // namespace

Task<Result<store::SandboxRecord>> Call::sandbox() const {
  return services.store.call(store::find_sandbox, owner, parameters[0]);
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
  return json_response(JsonObject{{"error", {{"message", error.message}}}},
                       http::status_for(error.kind));
}

Task<http::Response> Router::handle(http::Request request) {
  const auto owner = identify(peer_, request.headers.get("authorization"), services_.config);
  if (!owner) co_return error_response(owner.error());
  const Strings segments = split(request.path(), "/");
  for (const Route& route : all_routes()) {
    auto parameters = route.method == request.method ? match(route.path, segments) : std::nullopt;
    if (!parameters) continue;
    Call call{services_,
              supervisor_,
              *owner,
              std::move(request),
              std::move(*parameters),
              services_.config.is_service() ? *owner : user_name()};
    auto response = co_await route.answer(call);
    if (!response) co_return error_response(response.error());
    co_return std::move(*response);
  }
  co_return error_response(fail(Fault::NotFound, "this daemon has no route {} {}",
                                printable(request.method),
                                printable(shorten(request.path(), 200))));
}

}  // namespace paddock::api
