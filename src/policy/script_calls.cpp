#include "policy/script_calls.h"

#include <map>

#include "policy/script_tokens.h"

namespace paddock::policy {
namespace {

constexpr size_t max_script_calls = 100;
constexpr int max_literal_depth = 8;

class ScriptReader {
 public:
  explicit ScriptReader(std::vector<ScriptToken> tokens) : tokens_(std::move(tokens)) {
    std::map<std::string, size_t> mentions;
    for (const ScriptToken& token : tokens_) {
      if (token.type == Type::Word) ++mentions[token.text];
    }
    // With a third mention, the name could be another variable's.
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (token(at).is("const") && token(at + 2).is("=") && token(at + 3).type == Type::Text &&
          token(at + 4).is(";") && mentions[token(at + 1).text] == 2) {
        constants_[token(at + 1).text] = token(at + 3).text;
      }
    }
  }

  std::vector<ScriptCall> calls() const {
    static const Strings back_doors{"globalThis", "global",   "self",   "this",
                                    "eval",       "Function", "import", "constructor"};
    std::vector<ScriptCall> found;
    bool could_be_any = false;
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (token(at).type != Type::Word) continue;
      if (contains(back_doors, token(at).text)) could_be_any = true;
      if (!token(at).is("tools")) continue;
      if (token(at + 1).is(".") && token(at + 2).type == Type::Word &&
          found.size() < max_script_calls) {
        found.push_back(call_at(at + 2));
      } else if (!is_member_name(at)) {
        could_be_any = true;
      }
    }
    if (could_be_any) found.emplace_back();
    return found;
  }

 private:
  using Type = ScriptToken::Type;

  const ScriptToken& token(size_t at) const { return at < tokens_.size() ? tokens_[at] : end_; }

  // As in `reply.tools`, but not in `...tools`.
  bool is_member_name(size_t at) const {
    return at >= 2 && token(at - 1).is(".") && !token(at - 2).is(".");
  }

  ScriptCall call_at(size_t at) const {
    ScriptCall call{.name = token(at).text};
    if (!token(at + 1).is("(")) return call;
    at += 2;
    if (token(at).is(")")) {
      call.input = JsonObject();
      return call;
    }
    const auto input = token(at).is("{") ? object(at, 0, call.computed) : literal(at, 0);
    if (input && ends_value(at) && (input->is_object() || input->is_string())) call.input = *input;
    return call;
  }

  bool ends_value(size_t at) const {
    return token(at).type == Type::Mark && contains(",)]}", token(at).text);
  }

  // These three move `at` past what they read.
  std::optional<Json> literal(size_t& at, int depth) const {
    if (depth > max_literal_depth) return std::nullopt;
    if (token(at).is("[")) return list(at, depth);
    if (token(at).is("{")) {
      Strings computed;
      auto members = object(at, depth, computed);
      return computed.empty() ? members : std::nullopt;
    }
    const ScriptToken& one = token(at++);
    if (one.type == Type::Text) return Json(one.text);
    if (one.type != Type::Word) return std::nullopt;
    if (constants_.contains(one.text)) return Json(constants_.at(one.text));
    const auto plain = parse_json(one.text);
    return plain ? std::optional(*plain) : std::nullopt;
  }

  std::optional<Json> list(size_t& at, int depth) const {
    JsonArray items;
    for (++at; !token(at).is("]"); at += token(at).is(",") ? 1 : 0) {
      auto item = literal(at, depth + 1);
      if (!item || !ends_value(at)) return std::nullopt;
      items.push_back(std::move(*item));
    }
    ++at;
    return Json(std::move(items));
  }

  std::optional<Json> object(size_t& at, int depth, Strings& computed) const {
    JsonObject members;
    for (++at; !token(at).is("}"); at += token(at).is(",") ? 1 : 0) {
      const ScriptToken& key = token(at);
      const bool is_shorthand = ends_value(at + 1);
      if ((key.type != Type::Word && key.type != Type::Text) || key.text == "toJSON" ||
          key.text == "__proto__" || !(is_shorthand || token(at + 1).is(":"))) {
        return std::nullopt;
      }
      const size_t start = at += is_shorthand ? 0 : 2;
      if (auto value = literal(at, depth + 1); value && ends_value(at)) {
        members[key.text] = std::move(*value);
        continue;
      }
      members.erase(key.text);
      computed.push_back(key.text);
      at = end_of_value(start);
    }
    ++at;
    return Json(std::move(members));
  }

  size_t end_of_value(size_t at) const {
    for (int open = 0; at < tokens_.size() && (open > 0 || !ends_value(at)); ++at) {
      if (token(at).type != Type::Mark) continue;
      if (contains("([{", token(at).text)) ++open;
      if (contains(")]}", token(at).text)) --open;
    }
    return at;
  }

  std::vector<ScriptToken> tokens_;
  ScriptToken end_;
  StringMap constants_;
};

}  // namespace

std::vector<ScriptCall> calls_in_script(std::string_view script) {
  auto tokens = tokens_of_script(script);
  if (!tokens) return {ScriptCall()};
  return ScriptReader(std::move(*tokens)).calls();
}

}  // namespace paddock::policy
