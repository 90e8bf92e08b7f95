#include "llmproxy/tool_results.h"

#include <algorithm>

namespace paddock::llmproxy {
namespace {

constexpr size_t max_results = 1000;
constexpr size_t max_text_bytes = 200;

// Escapes count towards the limit too.
std::string excerpt(std::string_view text, size_t limit) {
  std::string shown = printable(text.substr(0, limit + 4), "\n\t");
  if (shown.size() <= limit) return shown;
  while ((static_cast<unsigned char>(shown[limit]) & 0xC0U) == 0x80) --limit;
  shown.resize(limit);
  return shown;
}

bool is_the_models(const Json& part) {
  return text_of(part, "role") == "assistant";
}

}  // namespace

std::vector<events::ToolResult> tool_results(const Dialect& dialect,
                                             const std::vector<std::string_view>& messages,
                                             size_t fresh) {
  std::vector<Json> results;  // the last first
  StringMap tools;
  bool past_results = false;
  for (size_t back = 1; back <= messages.size(); ++back) {
    if (back > fresh && results.empty()) break;
    JsonArray parts = dialect.transcribe(messages[messages.size() - back]);
    if (std::ranges::any_of(parts, is_the_models)) {
      if (results.empty()) break;
      past_results = true;
      for (const Json& part : parts) tools[text_of(part, "id")] = text_of(part, "name");
    } else if (past_results) {
      break;
    } else if (back <= fresh) {
      for (auto part = parts.rbegin(); part != parts.rend() && results.size() < max_results;
           ++part) {
        if (text_of(*part, "kind") == "tool_result") results.push_back(std::move(*part));
      }
    }
  }
  std::ranges::reverse(results);
  std::vector<events::ToolResult> payloads;
  for (const Json& result : results) {
    const std::string id = text_of(result, "id");
    const std::string text = text_of(result, "text");
    const std::string tool = tools[id].empty() ? text_of(result, "name") : tools[id];
    payloads.push_back({.call = printable(shorten(id, 100)),
                        .tool = printable(shorten(tool, 200)),
                        .bytes = std::ssize(text),
                        .text = excerpt(text, max_text_bytes)});
  }
  return payloads;
}

}  // namespace paddock::llmproxy
