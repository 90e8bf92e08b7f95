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

void replace_data(http::SseEvent& event, const RawObject& data) {
  event.data = data.serialize();
  event.raw.clear();
}

}  // namespace paddock::llmproxy
