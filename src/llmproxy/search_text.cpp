#include "llmproxy/search_text.h"

#include <re2/re2.h>

namespace paddock::llmproxy {
namespace {

// A tool's JSON may quote a program's JSON. The bound keeps the cost linear.
constexpr int max_json_layers = 3;

void append_decoded(std::string& words, std::string_view text, int layers);

void append_values(std::string& words, const Json& value, int layers) {
  if (const auto* object = value.if_object()) {
    for (const auto& entry : *object) {
      words.append(entry.key()).append(": ");
      append_values(words, entry.value(), layers);
    }
  } else if (const auto* array = value.if_array()) {
    for (const Json& item : *array) append_values(words, item, layers);
  } else if (const auto* text = value.if_string()) {
    append_decoded(words, *text, layers);
  } else {
    words.append(value.is_double() ? fmt::to_string(value.get_double()) : to_text(value));
    words += '\n';
  }
}

void append_decoded(std::string& words, std::string_view text, int layers) {
  if (layers > 0 && (text.starts_with('{') || text.starts_with('['))) {
    if (const auto parsed = parse_json(text)) {
      append_values(words, *parsed, layers - 1);
      return;
    }
  }
  words.append(text).append("\n");
}

// A colour may begin inside a word, whereas a move of the cursor parts two.
void drop_terminal_escapes(std::string& text) {
  if (!contains(text, "\x1b")) return;
  static const RE2 look(R"(\x1b(?:\[[0-9;:]*[mK]|\([A-Z0-9]))", RE2::Latin1);
  static const RE2 other(R"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)))", RE2::Latin1);
  RE2::GlobalReplace(&text, look, "");
  RE2::GlobalReplace(&text, other, " ");
}

// In a script, `\nword` may start a line of a quoted text or be part of a path. Both are found.
std::string words_after_escapes(const std::string& script) {
  static const RE2 escaped(R"(\\[nrt]([0-9A-Za-z\x80-\xff]+))", RE2::Latin1);
  std::string words;
  re2::StringPiece rest(script);
  for (std::string word; RE2::FindAndConsume(&rest, escaped, &word);) words.append(word) += '\n';
  return words;
}

}  // namespace

std::string search_text(const JsonArray& parts) {
  std::string all;
  for (const Json& part : parts) {
    const std::string kind = text_of(part, "kind");
    if (kind == "other") continue;
    std::string words;
    append_decoded(words, text_of(part, "text"), kind.starts_with("tool_") ? max_json_layers : 0);
    drop_terminal_escapes(words);
    all += words;
    if (kind == "tool_call") all += words_after_escapes(words);
  }
  return all;
}

}  // namespace paddock::llmproxy
