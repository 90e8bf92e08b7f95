#include "policy/script_tokens.h"

#include <re2/re2.h>

#include "base/json.h"

namespace paddock::policy {
namespace {

constexpr size_t max_script_tokens = 100'000;

// JavaScript's escapes are JSON's and a few more. Nothing for the rare ones, such as octal.
std::optional<std::string> decode_script_string(std::string_view body) {
  std::string json = "\"";
  for (size_t at = 0; at < body.size(); ++at) {
    const bool escaped = body[at] == '\\';
    const char letter = body[escaped ? ++at : at];
    if (escaped && letter == '\n') continue;
    if (escaped && contains("0123456789v\r\xe2", {&letter, 1})) return std::nullopt;
    if (escaped && letter == 'x') {
      json += "\\u00";
    } else if (letter == '"' || (escaped && contains("\\bfnrtu", {&letter, 1}))) {
      json += {'\\', letter};
    } else if (static_cast<unsigned char>(letter) < ' ') {
      json += fmt::format("\\u{:04x}", int{letter});
    } else {
      json += letter;
    }
  }
  const auto parsed = parse_json(json + '"');
  if (!parsed) return std::nullopt;
  return std::string(parsed->as_string());
}

class ScriptScanner {
 public:
  explicit ScriptScanner(std::string_view script) : rest_(script.data(), script.size()) {}

  std::optional<std::vector<ScriptToken>> scan() {
    while (!rest_.empty()) {
      if (tokens_.size() > max_script_tokens || !take_one()) return std::nullopt;
    }
    return std::move(tokens_);
  }

 private:
  using Type = ScriptToken::Type;

  bool take_one() {
    static const RE2 blank(R"(\s+|//[^\n\r\x{2028}\x{2029}]*|(?s:/\*.*?\*/))");
    static const RE2 word(R"(([\w$]+))");
    static const RE2 quoted(R"re((?s)("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'))re");
    static const RE2 mark(R"(([-+*%&|^~!?:;,.<>=()\[\]{}]))");
    std::string text;
    if (RE2::Consume(&rest_, blank)) return true;
    if (RE2::Consume(&rest_, word, &text)) return add(Type::Word, text);
    if (RE2::Consume(&rest_, quoted, &text)) return add_string(text.substr(1, text.size() - 2));
    if (rest_[0] == '/') return take_slash();
    if (rest_[0] == '`' || (rest_[0] == '}' && braces_.ends_with('$'))) return take_template();
    if (!RE2::Consume(&rest_, mark, &text)) return false;
    if (text == "{") braces_ += '{';
    if (text == "}" && !braces_.empty()) braces_.pop_back();
    return add(Type::Mark, text);
  }

  // From the start of a template, or the end of a substitution, to the next of either.
  bool take_template() {
    static const RE2 piece(R"((?s).((?:[^`\\]|\\.)*?)(`|\$\{))");
    const bool resumes = rest_[0] == '}';
    std::string body;
    std::string end;
    if (!RE2::Consume(&rest_, piece, &body, &end)) return false;
    if (resumes) {
      braces_.pop_back();
      add(Type::Mark, ")");
    }
    if (end == "`") return resumes ? add(Type::Opaque, "") : add_string(body);
    braces_ += '$';
    return add(Type::Opaque, "") && add(Type::Mark, "(");
  }

  // Only a parser can always tell a division from a regular expression, which needs a second slash.
  bool take_slash() {
    static const RE2 expression(R"(/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/)");
    if (rest_.substr(0, 2) == "/*") return false;
    const bool expects_value =
        tokens_.empty() || tokens_.back().is("return") ||
        (tokens_.back().type == Type::Mark && contains("(,=:[!&|?;{", tokens_.back().text));
    if (expects_value) return RE2::Consume(&rest_, expression) && add(Type::Opaque, "");
    rest_.remove_prefix(1);
    const std::string_view after(rest_.data(), rest_.size());
    const size_t next = after.find_first_of("/\n");
    return (next == std::string_view::npos || after[next] == '\n') && add(Type::Mark, "/");
  }

  bool add_string(std::string_view body) {
    const std::optional<std::string> text = decode_script_string(body);
    return add(text ? Type::Text : Type::Opaque, text.value_or(""));
  }

  bool add(Type type, std::string text) {
    tokens_.push_back({type, std::move(text)});
    return true;
  }

  re2::StringPiece rest_;
  std::vector<ScriptToken> tokens_;
  std::string braces_;  // those that are open: '$' for a substitution's
};

}  // namespace

std::optional<std::vector<ScriptToken>> tokens_of_script(std::string_view script) {
  return ScriptScanner(script).scan();
}

}  // namespace paddock::policy
