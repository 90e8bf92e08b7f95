#include "contract/fields.h"

namespace paddock::contract {

Error wrong_type(std::string_view wanted) {
  return fail(Fault::Invalid, "must be of type {}", wanted);
}

JsonObject of_type(std::string_view name) {
  return {{"type", name}};
}

JsonObject allowing_null(JsonObject schema) {
  if (!schema.contains("type")) return {{"anyOf", JsonArray{std::move(schema), of_type("null")}}};
  schema["type"] = JsonArray{schema["type"], "null"};
  return schema;
}

Status Coding<bool>::read(const Json& json, bool& value, Sender /*sender*/) {
  if (!json.is_bool()) return wrong_type("boolean");
  value = json.get_bool();
  return done;
}

JsonObject Coding<bool>::describe(Schemas& /*schemas*/) {
  return of_type("boolean");
}

Status Coding<double>::read(const Json& json, double& value, Sender /*sender*/) {
  if (!json.is_number()) return wrong_type("number");
  value = json.to_number<double>();
  return done;
}

JsonObject Coding<double>::describe(Schemas& /*schemas*/) {
  return of_type("number");
}

Status Coding<std::string>::read(const Json& json, std::string& value, Sender /*sender*/) {
  if (!json.is_string()) return wrong_type("string");
  value = json.get_string();
  return done;
}

JsonObject Coding<std::string>::describe(Schemas& /*schemas*/) {
  return of_type("string");
}

Status Coding<Json>::read(const Json& json, Json& value, Sender /*sender*/) {
  value = json;
  return done;
}

JsonObject Coding<Json>::describe(Schemas& /*schemas*/) {
  return {};
}

Status Coding<JsonObject>::read(const Json& json, JsonObject& value, Sender /*sender*/) {
  if (!json.is_object()) return wrong_type("object");
  value = json.get_object();
  return done;
}

JsonObject Coding<JsonObject>::describe(Schemas& /*schemas*/) {
  return of_type("object");
}

Status Coding<JsonArray>::read(const Json& json, JsonArray& value, Sender /*sender*/) {
  if (!json.is_array()) return wrong_type("array");
  value = json.get_array();
  return done;
}

JsonObject Coding<JsonArray>::describe(Schemas& /*schemas*/) {
  return of_type("array");
}

}  // namespace paddock::contract
