#include "base/json.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace paddock {

Result<Json> parse_json(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = max_json_depth;
  options.allow_invalid_utf8 = true;
  boost::system::error_code error;
  Json value = boost::json::parse(text, error, {}, options);
  if (error) return fail(Fault::Invalid, "invalid JSON: {}", error.message());
  return value;
}

std::string to_text(const Json& value) {
  return boost::json::serialize(value);
}

std::string to_quoted(std::string_view text) {
  return to_text(Json(text));
}

std::string unquoted(std::string_view value) {
  if (value.size() < 2 || !value.starts_with('"')) return {};
  if (!contains(value, "\\")) return std::string(value.substr(1, value.size() - 2));
  const auto parsed = parse_json(value);
  return parsed && parsed->is_string() ? std::string(parsed->get_string()) : std::string();
}

JsonArray to_json(const Strings& list) {
  JsonArray array;
  for (const std::string& item : list) array.emplace_back(item);
  return array;
}

JsonObject to_json(const StringMap& map) {
  JsonObject object;
  for (const auto& [key, value] : map) object[key] = value;
  return object;
}

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const Json* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return found != nullptr ? *found : null;
}

std::string text_of(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? std::string(value.get_string()) : std::string();
}

std::int64_t number_of(const Json& object, std::string_view key, std::int64_t otherwise) {
  const Json& value = member(object, key);
  return value.is_int64() ? value.get_int64() : otherwise;
}

bool flag_of(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_bool() && value.get_bool();
}

const JsonArray& array_of(const Json& object, std::string_view key) {
  static const JsonArray empty;
  const Json& value = member(object, key);
  return value.is_array() ? value.get_array() : empty;
}

Strings strings_of(const Json& object, std::string_view key) {
  Strings list;
  for (const Json& item : array_of(object, key)) {
    if (item.is_string()) list.emplace_back(item.get_string());
  }
  return list;
}

StringMap string_map_of(const Json& object, std::string_view key) {
  StringMap map;
  if (const JsonObject* entries = member(object, key).if_object()) {
    for (const auto& entry : *entries) {
      if (entry.value().is_string()) map.emplace(entry.key(), entry.value().get_string());
    }
  }
  return map;
}

}  // namespace paddock
