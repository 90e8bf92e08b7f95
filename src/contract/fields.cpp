#include "contract/fields.h"

#include <algorithm>

namespace paddock::contract {
namespace {

bool is_empty(const Json& json) {
  return json.is_null() || (json.is_string() && json.get_string().empty()) ||
         (json.is_array() && json.get_array().empty()) ||
         (json.is_object() && json.get_object().empty());
}

Status read_field(const Json& json, const Field& field, Sender sender) {
  if (sender == Sender::Client && !field.choices.empty() && json.is_string()) {
    const Strings choices = split(field.choices, " ");
    if (is_empty(json)) return done;
    if (!contains(choices, json.get_string()))
      return fail(Fault::Invalid, "must be one of {}", join(choices, ", "));
  }
  return field.codec->read(json, field.value, sender);
}

// Where a member that is missing says the same as one that is null.
void drop_null(JsonObject& schema) {
  if (schema.contains("anyOf")) {
    schema = JsonObject(schema["anyOf"].at(0).as_object());
  } else if (const Json* types = schema.if_contains("type");
             types != nullptr && types->is_array()) {
    schema["type"] = Json(types->get_array().front());
  }
}

}  // namespace

Fields extended(Fields base, const Fields& more) {
  base.insert(base.end(), more.begin(), more.end());
  return base;
}

JsonObject write_fields(const Fields& fields) {
  JsonObject object;
  object.reserve(fields.size());
  for (const Field& field : fields) {
    Json value = field.codec->write(field.value);
    if (field.is_spread) {
      object.insert(value.get_object().begin(), value.get_object().end());
    } else if (!field.is_omissible ||
               !(field.codec->is_optional ? value.is_null() : is_empty(value))) {
      object.insert_or_assign(field.name, std::move(value));
    }
  }
  return object;
}

Status read_fields(const Json& json, const Fields& fields, Sender sender) {
  if (!json.is_object()) return wrong_type("object");
  const auto rest = std::ranges::find_if(fields, &Field::is_spread);
  for (const auto& entry : json.get_object()) {
    const std::string_view name = entry.key();
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (field != fields.end() && field != rest) {
      if (entry.value().is_null()) continue;
      const Status taken = read_field(entry.value(), *field, sender);
      if (!taken) return taken.error().within(fmt::format("\"{}\"", name));
    } else if (rest != fields.end()) {
      static_cast<JsonObject*>(rest->value)->emplace(name, entry.value());
    } else if (sender == Sender::Client) {
      return fail(Fault::Invalid, "unknown field \"{}\"", shorten(name, 64));
    }
  }
  for (const Field& field : fields) {
    if (sender == Sender::Client && field.is_required && member(json, field.name).is_null())
      return fail(Fault::Invalid, "\"{}\" is missing", field.name);
  }
  return done;
}

JsonObject describe_field(const Field& field, Schemas& schemas) {
  JsonObject schema = field.codec->describe(schemas);
  if (field.is_omissible || schemas.sender == Sender::Client) drop_null(schema);
  if (!field.choices.empty()) schema["enum"] = to_json(split(field.choices, " "));
  if (field.is_time) schema["format"] = "date-time";
  if (schemas.sender == Sender::Client && !field.is_required) {
    Json preset = field.codec->write(field.value);
    if (!is_empty(preset) && preset != false && preset != 0) schema["default"] = std::move(preset);
  }
  if (!field.description.empty()) schema["description"] = field.description;
  return schema;
}

JsonObject describe_fields(const Fields& fields, std::string_view name, Schemas& schemas) {
  const bool is_request = schemas.sender == Sender::Client;
  JsonObject schema = of_type("object");
  JsonArray required;
  JsonObject properties;
  for (const Field& field : fields) {
    if (field.is_spread) {
      if (!field.description.empty()) schema["description"] = field.description;
      continue;
    }
    if (is_request ? field.is_required : !field.is_omissible) required.emplace_back(field.name);
    properties[field.name] = describe_field(field, schemas);
  }
  if (!required.empty()) schema["required"] = std::move(required);
  schema["properties"] = std::move(properties);
  if (is_request) schema["additionalProperties"] = false;
  if (name.empty()) return schema;
  schemas.named.emplace(name, std::move(schema));
  return {{"$ref", fmt::format("#/components/schemas/{}", name)}};
}

}  // namespace paddock::contract
