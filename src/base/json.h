#pragma once

#include <boost/json/value.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace paddock {

using Json = boost::json::value;
using JsonObject = boost::json::object;
using JsonArray = boost::json::array;

inline constexpr size_t max_json_depth = 256;

// Strings may hold any bytes, because file names and arguments do.
Result<Json> parse_json(std::string_view text);
std::string to_text(const Json& value);

// Between a string and its JSON. What is not a string that can be read is unquoted as empty.
std::string to_quoted(std::string_view text);
std::string unquoted(std::string_view value);

JsonArray to_json(const Strings& list);
JsonObject to_json(const StringMap& map);

// Readers for one member. One that is missing, or of another type, reads as empty.
const Json& member(const Json& object, std::string_view key);
std::string text_of(const Json& object, std::string_view key);
std::int64_t number_of(const Json& object, std::string_view key, std::int64_t otherwise = 0);
bool flag_of(const Json& object, std::string_view key);
const JsonArray& array_of(const Json& object, std::string_view key);
Strings strings_of(const Json& object, std::string_view key);
StringMap string_map_of(const Json& object, std::string_view key);
// These would return a part of a temporary copy.
void member(const JsonObject& object, std::string_view key) = delete;
void array_of(const JsonObject& object, std::string_view key) = delete;

}  // namespace paddock
