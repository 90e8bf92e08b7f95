#include "policy/toml_json.h"

#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <sstream>

namespace paddock::policy {
namespace {

toml::table table_from_json(const JsonObject& object);

// TOML has no null.
void append_json(const Json& value, toml::array& list) {
  if (value.is_object()) list.push_back(table_from_json(value.get_object()));
  if (value.is_string()) list.push_back(std::string(value.get_string()));
  if (value.is_bool()) list.push_back(value.get_bool());
  if (value.is_int64()) list.push_back(value.get_int64());
  if (value.is_double()) list.push_back(value.get_double());
  if (!value.is_array()) return;
  toml::array inner;
  for (const Json& item : value.get_array()) append_json(item, inner);
  list.push_back(std::move(inner));
}

toml::table table_from_json(const JsonObject& object) {
  toml::table table;
  for (const auto& entry : object) {
    toml::array one;
    append_json(entry.value(), one);
    if (!one.empty()) table.insert(std::string(entry.key()), std::move(one.front()));
  }
  return table;
}

// JavaScript writes half of a surrogate pair where it has cut a string, and the parser refuses
// that.
std::string without_half_characters(std::string_view text) {
  static const RE2 half(R"((?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w)", RE2::Latin1);
  std::string whole(text);
  RE2::GlobalReplace(&whole, half, R"(\1)");
  return whole;
}

}  // namespace

Result<JsonObject> read_settings(const std::string& path, std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (trim(text).empty()) return JsonObject();
  Json json;
  if (path.ends_with(".toml")) {
    ASSIGN(json, json_from_toml(text));
  } else {
    boost::json::parse_options options;
    options.allow_comments = options.allow_trailing_commas = options.allow_invalid_utf8 = true;
    boost::system::error_code error;
    json = boost::json::parse(without_half_characters(text), error, {}, options);
  }
  if (!json.is_object()) return fail(Fault::Invalid, "it is not a JSON object");
  return std::move(json.get_object());
}

Result<Json> json_from_toml(std::string_view text) {
  // The parser takes a frame of the stack for each name of a dotted key.
  constexpr int max_dots = 1000;
  for (const std::string& line : split(text, "\n")) {
    if (std::ranges::count(line, '.') > max_dots) return fail(Fault::Invalid, "a line is too long");
  }
  std::ostringstream json;
  try {
    const toml::table table = toml::parse(text);
    json << toml::json_formatter(table);
  } catch (const toml::parse_error& error) {
    return fail(Fault::Invalid, "line {} is not TOML", error.source().begin.line);
  }
  return parse_json(json.str());
}

std::string toml_from_json(const JsonObject& document) {
  std::ostringstream text;
  text << table_from_json(document) << "\n";
  return text.str();
}

}  // namespace paddock::policy
