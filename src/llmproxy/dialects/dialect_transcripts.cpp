// What the dialects share for comparing and showing messages.

#include <algorithm>

#include "llmproxy/dialects/dialect_support.h"

namespace paddock::llmproxy {
namespace {

Json with_sorted_keys(const Json& value) {
  if (const JsonArray* items = value.if_array()) {
    JsonArray sorted;
    for (const Json& item : *items) sorted.push_back(with_sorted_keys(item));
    return sorted;
  }
  if (!value.is_object()) return value;
  std::map<std::string_view, const Json*> members;
  for (const auto& entry : value.get_object()) members.emplace(entry.key(), &entry.value());
  JsonObject sorted;
  for (const auto& [key, inner] : members) sorted[key] = with_sorted_keys(*inner);
  return sorted;
}

std::string as_text(const Json& value) {
  if (value.is_null()) return {};
  return value.is_string() ? std::string(value.get_string()) : to_text(value);
}

// Where all the words end in a quote, as keys do, only the text before each quote is read.
}  // namespace

JsonObject essentials(const Json& object, Words ignored) {
  JsonObject kept;
  if (!object.is_object()) return kept;
  for (const auto& entry : object.get_object()) {
    if (!entry.value().is_null() && !is_one_of(entry.key(), ignored) &&
        !is_one_of(entry.key(), {"cache_control", "prompt_cache_breakpoint"})) {
      kept[entry.key()] = entry.value();
    }
  }
  return kept;
}

std::string canonical_text(const Json& value) {
  return to_text(with_sorted_keys(value));
}

JsonObject transcript_part(std::string_view role, std::string_view kind, std::string_view text) {
  if (role == "developer") role = "system";
  if (role == "model") role = "assistant";
  if (!is_one_of(role, {"assistant", "system", "tool"})) role = "user";
  return {{"role", role}, {"kind", kind}, {"text", text}};
}

JsonObject transcript_call(std::string_view name, std::string_view id, const Json& arguments,
                           bool hosted) {
  JsonObject part = transcript_part("assistant", "tool_call", as_text(arguments));
  part["name"] = name;
  part["id"] = id;
  if (hosted) part["hosted"] = true;
  return part;
}

JsonObject transcript_result(std::string_view role, std::string_view id, const Json& content) {
  Strings lines;
  if (const JsonArray* blocks = content.if_array()) {
    for (const Json& block : *blocks) {
      const std::string type = text_of(block, "type");
      if (member(block, "text").is_string()) {
        lines.push_back(text_of(block, "text"));
      } else {
        lines.push_back(type.empty() ? as_text(block) : fmt::format("[{}]", type));
      }
    }
  } else {
    lines.push_back(as_text(content));
  }
  JsonObject part = transcript_part(role, "tool_result", join(lines, "\n"));
  part["id"] = id;
  return part;
}

}  // namespace paddock::llmproxy
