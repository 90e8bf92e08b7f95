#include "llmproxy/dialects/call_formats.h"

namespace paddock::llmproxy {

Result<std::string> content_of(std::string_view value) {
  if (!is_given(value)) return std::string();
  if (!value.starts_with('"')) return std::string(value);
  std::string text = unquoted(value);
  if (text.empty() && value.size() > 2) return ambiguous("a string has a broken escape");
  return text;
}

bool same_arguments(const std::string& one, const std::string& other) {
  if (one == other) return true;
  const auto first = parse_json(one.empty() ? "{}" : one);
  const auto second = parse_json(other.empty() ? "{}" : other);
  return first && second && canonical_text(*first) == canonical_text(*second);
}

bool is_notice(std::string_view block) {
  const std::string_view text = value_at(block, "text");
  return text.starts_with('"') && text.substr(1).starts_with(notice_opening);
}

bool is_signed_block(std::string_view type) {
  return is_one_of(type, {"thinking", "redacted_thinking"});
}

bool is_providers_call(std::string_view item) {
  const std::string type = unquoted(value_at(item, "type"));
  const std::string place = unquoted(value_at(item, "execution"));
  if (type == "tool_search_call") return place != "client";
  if (is_one_of(type, {"video_read_call", "video_metadata_call"})) return place == "server";
  if (type == "shell_call")
    return unquoted(value_at(value_at(item, "environment"), "type")).starts_with("container");
  return is_one_of(type, {"web_search_call", "file_search_call", "code_interpreter_call",
                          "image_generation_call", "mcp_call", "clock_call", "program"});
}

void replace_data(http::SseEvent& event, const RawObject& data) {
  event.data = data.serialize();
  event.raw.clear();
}

}  // namespace paddock::llmproxy
