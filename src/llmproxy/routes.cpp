#include "llmproxy/routes.h"

#include <algorithm>
#include <array>

#include "policy/request.h"

namespace paddock::llmproxy {
namespace {

Denial unmetered(const http::Request& request) {
  const policy::Rule rule{
      {upper(request.method)},
      request.destination.host,
      static_cast<std::uint16_t>(request.destination.port == 443 ? 0 : request.destination.port),
      std::string(request.path().substr(0, 200))};
  const std::string fix = fmt::format("add \"{}\" to llm.unmetered in the profile", rule.text());
  // 426 makes clients fall back to plain requests at once.
  if (request.is_websocket)
    return {426, "unmetered", "a WebSocket to a model cannot be metered", ""};
  return {403, "unmetered", fmt::format("{} cannot be metered", rule.text()), fix};
}

// The segment after "/responses", where more than the API's own verbs follow.
std::string response_named_in(const std::string& path) {
  const Strings segments = split(path, "/");
  const auto found = std::find_if(segments.begin(), segments.end(), [](const std::string& segment) {
    return lower(segment) == "responses";
  });
  return found != segments.end() && found + 1 != segments.end() ? found[1] : "";
}

// Google's servers leave out of a reply whatever a mask does not name, its usage included.
bool masks_its_reply(const http::Request& request) {
  const Strings query =
      split(lower(percent_decode(request.target.substr(request.path().size()))), "?&;");
  return request.headers.has("x-goog-fieldmask") ||
         std::any_of(query.begin(), query.end(), [](const std::string& pair) {
           return pair.starts_with("fields=") || pair.starts_with("$fields=");
         });
}

bool names_tool(const std::string& glob, const std::string& tool) {
  // "web_search" also stands for "web_search_20250305".
  const size_t cut = tool.rfind('_');
  return policy::matches_model(glob, tool) ||
         (cut != std::string::npos && parse_number(tool.substr(cut + 1)) &&
          glob == tool.substr(0, cut));
}

std::optional<Denial> check_hosted_tool(const std::string& tool, const policy::Llm& llm) {
  const Strings allowed = llm.hosted_tools.value_or(Strings());
  if (std::any_of(allowed.begin(), allowed.end(),
                  [&](const std::string& glob) { return names_tool(glob, tool); }))
    return std::nullopt;
  const std::string name = shorten(tool, 64);
  return Denial{403, "hosted-tool",
                fmt::format("the provider would run its own {}, where no rule sees it", name),
                fmt::format("add \"{}\" to llm.hosted_tools in the profile", name)};
}

// A route that stays closed, though there is a way to the same end under the budget and the gate.
struct ClosedRoute {
  const char* glob;
  const char* why;
  const char* fix;
};

constexpr std::array<ClosedRoute, 7> closed_routes{{
    {"**/v1/oauth/token", "a token that is fetched from inside would be a real key in the jail",
     "export a key for the provider, or have the daemon fetch the token, with a credential of the "
     "type oauth-refresh or oauth-client"},
    {"**/v1/conversations**",
     "a conversation that the provider keeps is outside the history, and keeps the calls that a "
     "tool rule denies",
     "have the program send previous_response_id, or the header Paddock-Conversation"},
    {"**/cachedContents**",
     "an explicit cache is billed for each hour that it is kept, which no budget can stop",
     "have the program send the content with each request, which the provider caches by itself, "
     "or make the cache outside and name it in cachedContent"},
    {"**/v1*/interactions**",
     "Paddock cannot read the Interactions API, so it could neither count the cost nor judge the "
     "tool calls",
     "have the program call generateContent, which has the same models"},
    {"/api/chat",
     "Paddock cannot read Ollama's own API, so it could neither count nor judge a reply",
     "have the program call /v1/chat/completions, which has the same models"},
    {"/api/generate", "Paddock cannot read Ollama's own API, so it could not count a reply",
     "have the program call /v1/chat/completions, which has the same models"},
    {"/api/delete", "the server's models are the host's files",
     "remove the model outside the sandbox"},
}};

// For a POST or the like that is no dialect's.
std::optional<Denial> check_side_route(const http::Request& request, const std::string& path,
                                       const policy::Llm& llm) {
  if (upper(request.method) == "POST") {
    if (path.ends_with("/alpha/search")) return check_hosted_tool("web_search", llm);
    // Traces are free, and no model reads them.
    if (path == "/v1/traces/ingest") return std::nullopt;
    if (path == "/api/show") return std::nullopt;  // Ollama's description of a model
  }
  for (const ClosedRoute& closed : closed_routes) {
    if (matches_glob(closed.glob, path)) return Denial{403, "unmetered", closed.why, closed.fix};
  }
  return unmetered(request);
}

}  // namespace

Route route_of(const http::Request& request, const policy::Llm& llm) {
  policy::RequestReadings readings(request.method, request.target);
  for (const auto& [name, value] : request.headers) readings.add_header(name, value);
  const std::string decoded = percent_decode(request.path());
  Route route{.path = normalize_url_path(request.path())};
  // Google's servers also take a request's method and headers from its query.
  const bool plain = readings.methods().size() == 1 && !request.is_websocket &&
                     !contains(lower(percent_decode(request.target)), "$http") &&
                     decoded.find_first_of("%;\\?#") == std::string::npos &&
                     !contains(decoded, "/..");
  const std::string method = upper(request.method);
  const Dialect* dialect = dialect_for_path(route.path);
  if (plain && dialect != nullptr && method == "POST" && !masks_its_reply(request)) {
    route.dialect = dialect;
    route.operation = dialect->operation(route.path);
    return route;
  }
  const policy::Endpoint endpoint{request.destination.host, request.destination.port};
  for (const policy::Rule& rule : llm.unmetered) {
    if (rule.covers(endpoint) && readings.surely_match(rule)) return route;
  }
  route.stored_response = response_named_in(route.path);
  const bool harmless = contains(Strings{"GET", "HEAD", "OPTIONS", "DELETE"}, method) ||
                        (!route.stored_response.empty() && route.path.ends_with("/cancel"));
  // Reading a route that generates lists what all who have the key have stored there.
  const bool generates = dialect != nullptr && dialect->operation(route.path) != Operation::Free;
  if (!plain ||
      (method != "OPTIONS" && (generates || contains(lower(route.path), "/chat/completions")))) {
    route.denial = unmetered(request);
  } else if (!harmless || route.path == "/api/delete") {
    route.denial = check_side_route(request, route.path, llm);
  }
  return route;
}

std::optional<Denial> check_request(const ModelRequest& request, const policy::Llm& llm) {
  Strings models = request.other_models;
  models.push_back(request.model);
  for (const std::string& model : models) {
    const auto names_model = [&](const std::string& glob) {
      return policy::matches_model(glob, model);
    };
    if (!llm.models || std::any_of(llm.models->begin(), llm.models->end(), names_model)) continue;
    return Denial{403, "model",
                  fmt::format("the model \"{}\" is not among those allowed: {}", model,
                              join(*llm.models, ", ")),
                  "add it to llm.models in the profile"};
  }
  for (const std::string& tool : request.hosted_tools) {
    if (auto denial = check_hosted_tool(tool, llm)) return denial;
  }
  return std::nullopt;
}

}  // namespace paddock::llmproxy
