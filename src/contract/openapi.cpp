#include "contract/openapi.h"

#include "contract/messages/common.h"

namespace paddock::contract {
namespace {

constexpr size_t line_width = 100;

constexpr std::string_view frame = R"({
  "openapi": "3.1.0",
  "info": {
    "title": "Paddock control API",
    "version": "1.1.0",
    "description": "Under /v1, routes and members are added and never removed or changed; an addition raises the minor version. An unknown member of a request is an error, and a client must skip those of a reply. A JSON body has at most 16 MiB."
  },
  "servers": [{
    "url": "https://{address}",
    "description": "`api.listen` of the daemon's configuration. The Unix socket serves the same routes.",
    "variables": {"address": {"default": "127.0.0.1:7443"}}
  }],
  "paths": {},
  "components": {
    "securitySchemes": {"token": {
      "type": "http",
      "scheme": "bearer",
      "description": "Each operation lists the scopes of which a token needs one; `admin` has them all. Only on the Unix socket can a caller do without a token."
    }},
    "responses": {"Error": {
      "description": "400 a bad request, 401 no known token on TCP, 403 not allowed, 404 not there, 405 the wrong method, 408 too slow, 409 not in this state, 413 too large, 500 a failure.",
      "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    }}
  }
})";

// What fits a line stays on one.
std::string indented(const Json& value, size_t indent, size_t column) {
  std::string flat = to_text(value);
  if (value.is_primitive() || column + flat.size() < line_width) return flat;
  const std::string margin(indent + 2, ' ');
  Strings lines;
  if (value.is_array()) {
    for (const Json& item : value.get_array())
      lines.push_back(margin + indented(item, margin.size(), margin.size()));
  } else {
    for (const auto& entry : value.get_object()) {
      const std::string key = fmt::format("{}{}: ", margin, to_quoted(entry.key()));
      lines.push_back(key + indented(entry.value(), margin.size(), key.size()));
    }
  }
  return fmt::format("{}\n{}\n{}{}", flat.front(), join(lines, ",\n"), margin.substr(2),
                     flat.back());
}

JsonArray security_of(const Operation& operation) {
  JsonArray ways;
  for (const std::string& scope : split(operation.scopes, " "))
    ways.emplace_back(JsonObject{{"token", to_json(Strings{scope})}});
  ways.emplace_back(JsonObject());
  return ways;
}

JsonArray path_parameters(const Operation& operation) {
  JsonArray parameters;
  for (const std::string& segment : split(operation.path, "/")) {
    if (!segment.starts_with('{')) continue;
    const std::string name = segment.substr(1, segment.size() - 2);
    const bool is_number = name == "process" || name == "turn";
    JsonObject parameter{{"name", name},
                         {"in", "path"},
                         {"required", true},
                         {"schema", of_type(is_number ? "integer" : "string")}};
    if (name == "sandbox") parameter["description"] = "A name or an id.";
    parameters.emplace_back(std::move(parameter));
  }
  return parameters;
}

void add_query_parameters(const Json& request, JsonArray& parameters) {
  for (const auto& property : request.at("properties").as_object()) {
    JsonObject schema = property.value().as_object();
    JsonObject parameter{{"name", property.key()}, {"in", "query"}};
    if (contains(strings_of(request, "required"), property.key())) parameter["required"] = true;
    if (const Json* description = schema.if_contains("description"))
      parameter["description"] = *description;
    schema.erase("description");
    if (schema["type"] == "boolean") schema["type"] = "integer";
    parameter["schema"] = std::move(schema);
    parameters.emplace_back(std::move(parameter));
  }
}

JsonObject content_of(std::string_view type, const JsonObject& schema) {
  return {{type, JsonObject{{"schema", schema}}}};
}

void describe_request(const Documented& route, Schemas& schemas, JsonObject& described) {
  const Operation& operation = *route.operation;
  schemas.sender = Sender::Client;
  const JsonObject request = route.request->describe(schemas);
  JsonArray parameters = path_parameters(operation);
  if (operation.has_query()) add_query_parameters(request, parameters);
  if (!operation.header.empty()) {
    parameters.emplace_back(
        JsonObject{{"name", operation.header}, {"in", "header"}, {"schema", of_type("string")}});
  }
  if (!parameters.empty()) described["parameters"] = std::move(parameters);
  if (!operation.upload.empty()) {
    const JsonObject schema = of_type(operation.upload == "application/json" ? "object" : "string");
    described["requestBody"] = JsonObject{{"content", content_of(operation.upload, schema)}};
  } else if (!operation.has_query() && route.request != &codec_of<Nothing>()) {
    described["requestBody"] = JsonObject{{"required", request.contains("required")},
                                          {"content", content_of("application/json", request)}};
  }
}

JsonObject responses_of(const Documented& route, Schemas& schemas) {
  const Operation& operation = *route.operation;
  schemas.sender = Sender::Daemon;
  JsonObject content;
  if (route.reply != nullptr)
    content = content_of("application/json", route.reply->describe(schemas));
  for (const std::string& type : split(operation.other_replies, " ")) content[type] = JsonObject();
  JsonObject success{{"description", content.empty() ? "Done." : "The result."}};
  const int usual = content.empty() ? 204 : 200;
  if (!content.empty()) success["content"] = std::move(content);
  JsonObject responses;
  responses[std::to_string(operation.status != 0 ? operation.status : usual)] = std::move(success);
  if (operation.empty_status != 0)
    responses[std::to_string(operation.empty_status)] = JsonObject{{"description", "Done."}};
  responses["default"] = JsonObject{{"$ref", "#/components/responses/Error"}};
  return responses;
}

}  // namespace

std::string openapi_of(const std::vector<Documented>& routes) {
  Json document = *parse_json(frame);
  Schemas schemas;
  codec_of<Failure>().describe(schemas);
  for (const Documented& route : routes) {
    const Operation& operation = *route.operation;
    JsonObject described{{"operationId", operation.id}, {"summary", operation.summary}};
    if (!operation.description.empty()) described["description"] = operation.description;
    described["security"] = security_of(operation);
    describe_request(route, schemas, described);
    described["responses"] = responses_of(route, schemas);
    JsonObject& paths = document.at("paths").as_object();
    paths.emplace(operation.path, JsonObject())
        .first->value()
        .as_object()[lower(operation.method)] = std::move(described);
  }
  document.at("components").as_object()["schemas"] = std::move(schemas.named);
  return indented(document, 0, 0) + "\n";
}

}  // namespace paddock::contract
