#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::policy {

struct ScriptToken {
  enum class Type : std::uint8_t {
    Word,    // a name, a keyword or digits
    Text,    // a string, with its escapes decoded
    Mark,    // one character of punctuation
    Opaque,  // a value that is not read: a regular expression, or a piece of a template
  };
  Type type = Type::Opaque;
  std::string text;

  bool is(std::string_view spelling) const { return type != Type::Text && text == spelling; }
};

// JavaScript without its comments. A template's substitutions come in parentheses. Nothing if the
// script is huge, or if it is not certain where its code ends and its strings begin.
std::optional<std::vector<ScriptToken>> tokens_of_script(std::string_view script);

}  // namespace paddock::policy
