#include "pipeline/integration_proxy.h"

#include "base/crypto.h"
#include "http/client.h"
#include "http/json_reply.h"
#include "mcp/serving.h"
#include "policy/url.h"

namespace paddock::pipeline {
namespace {

constexpr std::string_view services_path = "/services/";
constexpr size_t max_arguments_bytes = mib;
constexpr size_t max_result_bytes = 4 * mib;  // over MCP

http::Response refusal(int status, const std::string& reason, const std::string& why) {
  http::Response response = http::json_reply(
      status,
      JsonObject{{"error", {{"reason", reason}, {"message", "Paddock: " + printable(why)}}}});
  response.headers.add("Paddock-Refusal", reason);
  return response;
}

// Where the stage that knows the secret will look for it.
void add_placeholder(const policy::Service& service, const egress::HeldCredential& credential,
                     http::Request& request) {
  const policy::Credential& rules = credential.rules;
  const std::string& given = credential.placeholders.given;
  const Strings headers = rules.headers();
  if (!headers.empty() && headers[0] != "authorization") {
    request.headers.set(headers[0], given);
  } else if (!headers.empty() && !service.basic_user.empty()) {
    request.headers.set("Authorization",
                        "Basic " + base64_encode(service.basic_user + ":" + given));
  } else if (!headers.empty()) {
    request.headers.set("Authorization", trim(service.scheme + " " + given));
  } else if (!rules.cookie.empty()) {
    request.headers.set("Cookie", rules.cookie + "=" + given);
  } else {
    request.target +=
        fmt::format("{}{}={}", contains(request.target, "?") ? '&' : '?', rules.query, given);
  }
}

Task<JsonObject> result_of(http::Response response) {
  const auto body = co_await http::read_whole(response.body.get(), max_result_bytes);
  const bool is_error = !body || response.status / 100 != 2;
  std::string text =
      printable(body ? *body : "cannot read the reply: " + body.error().message, "\n\r\t");
  if (is_error || text.empty()) text = fmt::format("HTTP {}\n{}", response.status, text);
  JsonArray content;
  content.push_back(JsonObject{{"type", "text"}, {"text", text}});
  co_return JsonObject{{"content", std::move(content)}, {"isError", is_error}};
}

}  // namespace

JsonArray IntegrationProxy::tools() const {
  JsonArray listed;
  for (const auto& [name, method] : judge_.profile().integrations.permitted())
    listed.push_back(JsonObject{
        {"name", name}, {"description", method->description}, {"inputSchema", method->schema}});
  return listed;
}

Result<http::Request> IntegrationProxy::prepare(const std::string& name,
                                                const Json& arguments) const {
  const auto& facilities = judge_.profile().integrations.services;
  const size_t dot = name.find('.');
  const auto service = facilities.find(name.substr(0, dot));
  if (service == facilities.end() || !service->second.methods.contains(name.substr(dot + 1)))
    return fail(Fault::NotFound, "there is no method {}; GET /services lists them",
                shorten(name, 130));
  const policy::ServiceMethod& method = service->second.methods.at(name.substr(dot + 1));
  ASSIGN(policy::ServiceRequest wanted, policy::request_for(service->second, method, arguments));
  ASSIGN(const policy::Url url, policy::Url::parse(service->second.url));
  http::Request request{method.verb, std::move(wanted.target)};
  request.destination = {url.tls, url.endpoint.host, url.endpoint.port};
  request.service = service->first;
  request.needs_plain_reply = true;
  request.headers.add("Host", http::host_header(request.destination));
  request.headers.add("Accept", "application/json");
  request.headers.add("Accept-Encoding", "identity");
  request.headers.add("User-Agent", "paddock");
  if (wanted.body) request.headers.add("Content-Type", "application/json");
  if (wanted.body || (method.verb != "GET" && method.verb != "DELETE"))
    request.body = http::string_body(wanted.body.value_or(""));
  for (const auto& [header, value] : service->second.headers) request.headers.set(header, value);
  const std::string credential = policy::credential_of_service(service->first);
  if (vault_.has(credential)) add_placeholder(service->second, vault_.at(credential), request);
  return request;
}

Task<http::Response> IntegrationProxy::send(std::string name, http::Request request) {
  const egress::Attempt attempt = egress::Attempt::of(request);
  const policy::Decision decision{true, "service " + name};
  const egress::Judge::Verdict verdict =
      co_await judge_.admit(attempt, decision, *request.abandoned);
  if (const auto* refused = std::get_if<egress::Refusal>(&verdict))
    co_return co_await judge_.refuse(attempt, *refused);
  request.destination.addresses = std::get<std::vector<Address>>(verdict);
  http::Response response = co_await credentials_.handle(std::move(request));
  // The others, such as cookies, are between the daemon and the service.
  const http::Headers all = std::exchange(response.headers, {});
  for (const char* kept : {"Content-Type", "Link", "Retry-After", "Paddock-Refusal"}) {
    if (all.has(kept)) response.headers.add(kept, all.get(kept));
  }
  co_return response;
}

Task<Result<http::Response>> IntegrationProxy::call(std::string name, http::Request& request) {
  CO_ASSIGN(const std::string text,
            co_await http::read_whole(request.body.get(), max_arguments_bytes));
  CO_ASSIGN(const Json arguments, parse_json(trim(text).empty() ? "{}" : text));
  auto onward = prepare(name, arguments);
  // Nobody is asked about a call that could not be made, and one that is denied learns nothing.
  if (!onward && (judge_.profile().integrations.decide(name).action != "deny" ||
                  onward.error().kind == Fault::NotFound))
    co_return onward.error();
  const auto hearing = gate_.submit({.name = name,
                                     .arguments = to_text(arguments),
                                     .source = "service",
                                     .server = policy::services_server});
  const policy::Verdict* verdict = nullptr;
  while (verdict == nullptr && !request.abandoned->cancelled())
    verdict = co_await hearing->wait(1s);
  if (verdict == nullptr) co_return fail("the client went away");
  if (!verdict->allowed)
    co_return refusal(verdict->reason == "rate-limited" ? 429 : 403, verdict->reason, verdict->why);
  if (!onward) co_return onward.error();
  onward->abandoned = request.abandoned;
  co_return co_await send(name, std::move(*onward));
}

Task<http::Response> IntegrationProxy::serve(http::Request request) {
  const std::string path(request.path());
  if (request.method == "GET" && path.size() <= services_path.size())
    co_return http::json_reply(200, JsonObject{{"methods", tools()}});
  const Strings names = split(path.substr(std::min(path.size(), services_path.size())), "/");
  if (request.method != "POST" || names.size() != 2)
    co_return refusal(404, "unknown", "POST the arguments as JSON to /services/NAME/METHOD");
  auto response = co_await call(join(names, "."), request);
  if (response) co_return std::move(*response);
  const Error& error = response.error();
  co_return refusal(error.kind == Fault::Failed ? 400 : http::status_for(error.kind),
                    error.kind == Fault::NotFound ? "unknown" : "invalid", error.message);
}

Task<http::Response> IntegrationProxy::serve_mcp(http::Request request) {
  if (request.method != "POST")
    co_return refusal(405, "unknown", "this MCP server takes only POST");
  const auto text = co_await http::read_whole(request.body.get(), max_arguments_bytes);
  if (!text)
    co_return refusal(http::status_for(text.error().kind), "invalid", text.error().message);
  mcp::Rpc rpc;
  if (auto unsound = rpc.read(request.headers, *text)) co_return std::move(*unsound);
  if (rpc.id.is_null()) co_return http::Response{202};
  if (rpc.method == "tools/list") co_return http::json_reply(200, rpc.reply({{"tools", tools()}}));
  if (rpc.method != "tools/call")
    co_return rpc.answer_the_rest("The team's services. Some calls wait until a person approves.");
  const std::string name = text_of(rpc.params, "name");
  const Json& arguments = member(rpc.params, "arguments");
  auto onward = prepare(name, arguments.is_null() ? Json(JsonObject()) : arguments);
  http::Response response;
  if (onward && judge_.profile().integrations.decide(name).action != "deny") {
    onward->abandoned = request.abandoned;
    response = co_await send(name, std::move(*onward));
  } else {
    response = refusal(400, "invalid", onward ? "that method is denied" : onward.error().message);
  }
  JsonObject result = co_await result_of(std::move(response));
  co_return http::json_reply(200, rpc.reply(std::move(result)));
}

}  // namespace paddock::pipeline
