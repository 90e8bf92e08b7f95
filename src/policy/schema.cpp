#include "policy/schema.h"

#include <re2/re2.h>

#include <algorithm>

namespace paddock::policy {
namespace {

const JsonObject& object_of(const Json& object, std::string_view key) {
  static const JsonObject none;
  const JsonObject* found = member(object, key).if_object();
  return found != nullptr ? *found : none;
}

Strings types_of(const Json& schema) {
  Strings types = strings_of(schema, "type");
  if (member(schema, "type").is_string()) types.push_back(text_of(schema, "type"));
  if (!types.empty() && flag_of(schema, "nullable")) types.emplace_back("null");
  return types;
}

bool is_of_type(const Json& value, const std::string& type) {
  if (type == "integer") return value.is_int64() || value.is_uint64();
  return (type == "string" && value.is_string()) || (type == "number" && value.is_number()) ||
         (type == "boolean" && value.is_bool()) || (type == "array" && value.is_array()) ||
         (type == "object" && value.is_object()) || (type == "null" && value.is_null());
}

Status check_range(const Json& schema, double amount, const std::string& what, const char* least,
                   const char* most) {
  const Json& low = member(schema, least);
  const Json& high = member(schema, most);
  if (low.is_number() && amount < low.to_number<double>())
    return fail(Fault::Invalid, "{} must be at least {}", what, low.to_number<double>());
  if (high.is_number() && amount > high.to_number<double>())
    return fail(Fault::Invalid, "{} must be at most {}", what, high.to_number<double>());
  return done;
}

Status check_number(const Json& schema, double amount, const std::string& name) {
  TRY(check_range(schema, amount, name, "minimum", "maximum"));
  TRY(check_range(schema, amount, name, "exclusiveMinimum", "exclusiveMaximum"));
  // OpenAPI 3.0 has these as flags on the plain bounds.
  for (const auto& [strict, plain] :
       {std::pair("exclusiveMinimum", "minimum"), std::pair("exclusiveMaximum", "maximum")}) {
    const Json& bound = member(schema, flag_of(schema, strict) ? plain : strict);
    if (bound.is_number() && amount == bound.to_number<double>())
      return fail(Fault::Invalid, "{} must not be {}", name, amount);
  }
  return done;
}

Status check_string(const Json& schema, std::string_view text, const std::string& name) {
  const auto length =
      std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0U) != 0x80; });
  TRY(check_range(schema, static_cast<double>(length), "the length of " + name, "minLength",
                  "maxLength"));
  const std::string pattern = text_of(schema, "pattern");
  if (pattern.empty() ||
      re2::RE2::PartialMatch({text.data(), text.size()}, re2::RE2(pattern, re2::RE2::Quiet)))
    return done;
  return fail(Fault::Invalid, "{} must match {}", name, pattern);
}

Status check_object(const Json& schema, const JsonObject& object, const std::string& name) {
  const auto place = [&](std::string_view key) {
    return fmt::format("{}{}{}", name, name.empty() ? "" : ".", shorten(key, 64));
  };
  for (const std::string& key : strings_of(schema, "required")) {
    if (!object.contains(key)) return fail(Fault::Invalid, "{} is missing", place(key));
  }
  for (const auto& entry : object) {
    const Json* known = object_of(schema, "properties").if_contains(entry.key());
    const Json& wanted = known != nullptr ? *known : member(schema, "additionalProperties");
    if (wanted == false) return fail(Fault::Invalid, "there is no argument {}", place(entry.key()));
    TRY(check_against(wanted, entry.value(), place(entry.key())));
  }
  return done;
}

Status check_alternatives(const Json& schema, const Json& value, const std::string& name) {
  for (const Json& part : array_of(schema, "allOf")) TRY(check_against(part, value, name));
  for (const char* key : {"anyOf", "oneOf"}) {
    const JsonArray& forms = array_of(schema, key);
    const auto fits = [&](const Json& form) {
      return static_cast<bool>(check_against(form, value, name));
    };
    if (!forms.empty() && std::ranges::none_of(forms, fits))
      return fail(Fault::Invalid, "{} fits none of its forms", name);
  }
  return done;
}

// A misspelt limit would be no limit.
Status check_keyword(const std::string& key, const Json& value) {
  const auto is_among = [&](std::string_view words) { return contains(split(words, " "), key); };
  bool fits = true;
  if (is_among("minimum maximum minLength maxLength minItems maxItems")) {
    fits = value.is_number();
  } else if (is_among("exclusiveMinimum exclusiveMaximum")) {
    fits = value.is_number() || value.is_bool();
  } else if (is_among("enum required allOf anyOf oneOf")) {
    fits = value.is_array();
  } else if (is_among("items properties additionalProperties")) {
    fits = value.is_object() || (key == "additionalProperties" && value.is_bool());
  } else if (is_among("type pattern")) {
    fits = value.is_string() || (key == "type" && value.is_array());
  } else if (!is_among("const nullable description title format default examples")) {
    return fail("\"{}\" is no keyword that is checked", printable(shorten(key, 40)));
  }
  if (!fits) return fail("the value of {} is of the wrong kind", key);
  return done;
}

std::string object_type(const Json& schema) {
  Strings members;
  for (const auto& entry : object_of(schema, "properties")) {
    const bool is_required = contains(strings_of(schema, "required"), entry.key());
    members.push_back(fmt::format("{}{}: {}", to_quoted(entry.key()), is_required ? "" : "?",
                                  typescript_type(entry.value())));
  }
  if (!members.empty()) return fmt::format("{{ {} }}", join(members, "; "));
  return member(schema, "additionalProperties") == false ? "Record<string, never>"
                                                         : "Record<string, unknown>";
}

}  // namespace

Status check_against(const Json& schema, const Json& value, const std::string& name) {
  const Strings types = types_of(schema);
  if (!types.empty() &&
      std::ranges::none_of(types, [&](const auto& type) { return is_of_type(value, type); }))
    return fail(Fault::Invalid, "{} must be of the type {}", name.empty() ? "the arguments" : name,
                join(types, " or "));
  JsonArray choices = array_of(schema, "enum");
  if (!member(schema, "const").is_null()) choices = JsonArray(1, member(schema, "const"));
  if (!choices.empty() && std::ranges::find(choices, value) == choices.end())
    return fail(Fault::Invalid, "{} must be one of {}", name, shorten(to_text(choices), 300));
  if (value.is_number()) TRY(check_number(schema, value.to_number<double>(), name));
  if (value.is_string()) TRY(check_string(schema, value.get_string(), name));
  if (value.is_object()) TRY(check_object(schema, value.get_object(), name));
  if (const JsonArray* list = value.if_array()) {
    TRY(check_range(schema, static_cast<double>(list->size()), "the length of " + name, "minItems",
                    "maxItems"));
    for (size_t i = 0; i < list->size(); ++i)
      TRY(check_against(member(schema, "items"), (*list)[i], fmt::format("{}[{}]", name, i)));
  }
  return check_alternatives(schema, value, name);
}

Status check_schema(const Json& schema) {
  if (!schema.is_object()) return fail("a schema is a table");
  for (const auto& entry : schema.get_object()) TRY(check_keyword(entry.key(), entry.value()));
  const Strings known{"string", "integer", "number", "boolean", "array", "object", "null"};
  for (const std::string& type : types_of(schema)) {
    if (!contains(known, type))
      return fail("\"{}\" is no type; write one of {}", printable(type), join(known, ", "));
  }
  if (const std::string pattern = text_of(schema, "pattern"); !pattern.empty()) {
    const re2::RE2 compiled(pattern, re2::RE2::Quiet);
    if (!compiled.ok()) return fail("RE2 cannot read the pattern: {}", compiled.error());
  }
  for (const char* key : {"items", "additionalProperties"}) {
    if (member(schema, key).is_object()) TRY(check_schema(member(schema, key)));
  }
  for (const auto& entry : object_of(schema, "properties")) TRY(check_schema(entry.value()));
  for (const char* key : {"allOf", "anyOf", "oneOf"}) {
    for (const Json& part : array_of(schema, key)) TRY(check_schema(part));
  }
  return done;
}

std::string typescript_type(const Json& schema) {
  Strings forms;
  for (const Json& choice : array_of(schema, "enum")) forms.push_back(to_text(choice));
  for (const std::string& type : forms.empty() ? types_of(schema) : Strings()) {
    if (type == "array") {
      forms.push_back(fmt::format("Array<{}>", typescript_type(member(schema, "items"))));
    } else {
      forms.push_back(type == "object" ? object_type(schema)
                                       : replace_all(type, "integer", "number"));
    }
  }
  for (const char* key : {"anyOf", "oneOf", "allOf"}) {
    Strings parts;
    for (const Json& part : array_of(schema, key))
      parts.push_back(fmt::format("({})", typescript_type(part)));
    if (forms.empty() && !parts.empty())
      return join(parts, key == std::string_view("allOf") ? " & " : " | ");
  }
  return forms.empty() ? "unknown" : join(forms, " | ");
}

}  // namespace paddock::policy
