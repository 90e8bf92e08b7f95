#include "policy/integrations.h"

#include <algorithm>

#include "policy/fields.h"
#include "policy/schema.h"
#include "policy/url.h"

namespace paddock::policy {
namespace {

constexpr size_t max_target_bytes = 8 * kib;

// How a path marks the place of an argument.
std::string slot_of(const std::string& name) {
  return "{" + name + "}";
}

bool is_name(const std::string& name) {
  return is_word(name, "-_") && name.size() <= 64;
}

Status read_request(const std::string& text, ServiceMethod& method) {
  const Strings words = split(text, " ");
  if (words.size() != 2 ||
      !contains(Strings{"GET", "POST", "PUT", "PATCH", "DELETE"}, upper(words[0])) ||
      !words[1].starts_with('/') || !is_word(words[1], "/-._~{}:@%=&?,+$()!*;"))
    return fail(R"(write a method and a path, like "GET /contacts/{{id}}")");
  method.verb = upper(words[0]);
  method.path = words[1];
  return done;
}

// "string", "integer?" for an optional one, or a schema that may also have `in` and `optional`.
Status add_argument(const std::string& name, const Json& written, ServiceMethod& method) {
  JsonObject schema = written.is_object() ? written.get_object() : JsonObject();
  bool is_optional = flag_of(written, "optional");
  if (const auto* type = written.if_string()) {
    is_optional = type->ends_with('?');
    schema["type"] = type->subview(0, type->size() - (is_optional ? 1 : 0));
  } else if (!written.is_object()) {
    return fail(R"(write a type, like "string", or a table)");
  }
  std::string place = text_of(written, "in");
  if (place.empty()) place = method.verb == "GET" || method.verb == "DELETE" ? "query" : "body";
  if (contains(method.path, slot_of(name))) place = "path";
  if (!contains(Strings{"query", "body", "whole"}, place) && !contains(method.path, slot_of(name)))
    return fail(R"(`in` is "query", "body" or "whole")");
  schema.erase("in");
  schema.erase("optional");
  TRY(check_schema(schema));
  method.places[name] = place;
  method.schema["properties"].as_object()[name] = std::move(schema);
  if (!is_optional || place == "path") method.schema["required"].as_array().emplace_back(name);
  return done;
}

Status read_arguments(const Json& written, ServiceMethod& method) {
  // Imported ones come as JSON text, since TOML has no null.
  ASSIGN(const Json all,
         written.is_string() ? parse_json(written.get_string()) : Result<Json>(written));
  if (!all.is_object()) return fail(R"(write a table, like {{ id = "string" }})");
  for (const auto& entry : all.get_object()) {
    const Status added = add_argument(entry.key(), entry.value(), method);
    if (!added) return added.error().within(printable(entry.key()));
  }
  return done;
}

ServiceMethod read_method(TomlTable& table) {
  ServiceMethod method;
  method.schema = {{"type", "object"},
                   {"properties", JsonObject()},
                   {"required", JsonArray()},
                   {"additionalProperties", false}};
  table.string("description", method.description);
  table.string("request", [&](const std::string& text) { return read_request(text, method); });
  if (!table.has("request")) table.problem("request", R"(is missing; add request = "GET /path")");
  table.json("arguments", [&](const Json& written) { return read_arguments(written, method); });
  std::string rest = method.path;
  for (const auto& [name, place] : method.places) rest = replace_all(rest, slot_of(name), "");
  if (contains(rest, "{") || contains(rest, "}"))
    table.problem("request", "names an argument that `arguments` lacks");
  return method;
}

void read_service_credential(TomlTable& table, const std::string& name, const Url& url,
                             Credential& credential) {
  credential.service = name;
  credential.env = "UNUSED";
  read_credential(table, credential);
  if (credential.type == Credential::Type::Aws || !credential.is_for_http())
    table.problem("type", "a service takes a token or OAuth");
  if (!url.tls) table.problem("from", "a secret is sent only to an https URL");
}

void read_service(TomlTable& table, const std::string& name, Service& service,
                  std::map<std::string, Credential>& credentials) {
  table.string("url", [&](const std::string& text) -> Status {
    service.url = trim(text);
    TRY(Url::parse(service.url));
    if (contains(service.url, "?") || contains(service.url, "{"))
      return fail("write it without a query or a variable");
    return done;
  });
  // The loader has made a layer of these.
  Strings imported;
  table.string("openapi", into(imported));
  table.list("import", into(imported));
  table.string("scheme", service.scheme);
  table.string("basic_user", service.basic_user);
  table.table("headers", [&](TomlTable& headers) {
    for (const std::string& key : headers.keys()) {
      headers.string(key, [&](const std::string& text) -> Status {
        service.headers[key] = text;
        if (is_word(key, "-_") && printable(text) == text) return done;
        return fail("that is no header");
      });
    }
  });
  table.table("methods", [&](TomlTable& methods) {
    for (const std::string& key : methods.keys()) {
      if (!is_name(key))
        methods.problem(key, "use up to 64 letters, digits, '-' and '_' in the name");
      methods.table(key, [&](TomlTable& method) { service.methods[key] = read_method(method); });
    }
  });
  const auto url = Url::parse(service.url);
  if (service.url.empty()) table.problem("url", R"(is missing; add url = "https://...")");
  const std::string key = credential_of_service(name);
  if (url && (table.has("credential") || credentials.contains(key))) {
    credentials[key].hosts.clear();
    ignore(hosts_into(credentials[key].hosts)(
        fmt::format("{}:{}", url->endpoint.host, url->endpoint.port)));
  }
  table.table("credential", [&](TomlTable& entry) {
    if (table.has("credential"))
      read_service_credential(entry, name, url ? *url : Url{true}, credentials[key]);
  });
}

Result<std::string> as_parameter(const std::string& name, const Json& value) {
  if (value.is_structured() || value.is_null())
    return fail(Fault::Invalid, "{} must be a string, a number or a boolean", name);
  if (value.is_double()) return fmt::format("{}", value.get_double());
  return value.is_string() ? std::string(value.get_string()) : to_text(value);
}

// Servers decode a path once, twice or not at all before they route it, so no escape is trusted.
Result<std::string> as_path_part(const std::string& name, const Json& value) {
  ASSIGN(const std::string text, as_parameter(name, value));
  if (text.find_first_not_of(". ") == std::string::npos ||
      text.find_first_of("/\\%;?#") != std::string::npos || printable(text) != text)
    return fail(Fault::Invalid,
                "{} goes into the path, so it cannot be empty, be only dots, or hold a control "
                "character or any of / \\ % ; ? #",
                name);
  return percent_encode(text);
}

}  // namespace

std::string credential_of_service(const std::string& service) {
  return "service-" + service;
}

ToolDecision Integrations::decide(const std::string& name) const {
  for (const auto& [action, globs] :
       {std::pair("deny", &deny), std::pair("ask", &ask), std::pair("allow", &allow)}) {
    const auto fitting =
        std::ranges::find_if(*globs, [&](const auto& glob) { return matches_glob(glob, name); });
    if (fitting != globs->end()) return {action, fmt::format("services.{} {}", action, *fitting)};
  }
  return {"deny", "services: not in allow or ask"};
}

std::map<std::string, const ServiceMethod*> Integrations::permitted() const {
  std::map<std::string, const ServiceMethod*> found;
  for (const auto& [prefix, service] : services) {
    for (const auto& [name, method] : service.methods) {
      const std::string whole = fmt::format("{}.{}", prefix, name);
      if (decide(whole).action != "deny") found[whole] = &method;
    }
  }
  return found;
}

void read_integrations(TomlTable& table, Integrations& integrations,
                       std::map<std::string, Credential>& credentials) {
  table.list("allow", into(integrations.allow));
  table.list("ask", into(integrations.ask));
  table.list("deny", into(integrations.deny));
  for (const std::string& name : table.keys()) {
    if (!table.is_table(name) || contains(Strings{"allow", "ask", "deny"}, name)) continue;
    if (!is_name(name))
      table.problem(name, "use up to 64 letters, digits, '-' and '_' in the name");
    table.table(name, [&](TomlTable& entry) {
      read_service(entry, name, integrations.services[name], credentials);
    });
  }
}

Result<ServiceRequest> request_for(const Service& service, const ServiceMethod& method,
                                   const Json& arguments) {
  TRY(check_against(method.schema, arguments, ""));
  ASSIGN(Url url, Url::parse(service.url));
  if (url.target.ends_with('/')) url.target.pop_back();
  std::string path = method.path;
  std::string query;
  JsonObject fields;
  ServiceRequest request;
  for (const auto& entry : arguments.get_object()) {
    const std::string name = entry.key();
    const Json& value = entry.value();
    const std::string& place = method.places.at(name);
    if (place == "body") fields[name] = value;
    if (place == "whole") request.body = to_text(value);
    if (place == "path") {
      ASSIGN(const std::string part, as_path_part(name, value));
      path = replace_all(path, slot_of(name), part);
    }
    if (place != "query") continue;
    for (const Json& item : value.is_array() ? value.get_array() : JsonArray(1, value)) {
      ASSIGN(const std::string text, as_parameter(name, item));
      query += fmt::format("&{}={}", percent_encode(name), percent_encode(text));
    }
  }
  const bool has_fields =
      std::ranges::any_of(method.places, [](const auto& one) { return one.second == "body"; });
  if (!request.body && has_fields) request.body = to_text(fields);
  if (!query.empty() && !contains(path, "?")) query[0] = '?';
  request.target = url.target + path + query;
  if (request.target.size() > max_target_bytes)
    return fail(Fault::Invalid, "the path and the query come to more than {}",
                format_size(max_target_bytes));
  return request;
}

}  // namespace paddock::policy
