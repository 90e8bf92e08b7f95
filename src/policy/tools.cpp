#include "policy/tools.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/json.h"
#include "policy/toml_reader.h"

namespace paddock::policy {
namespace {

// A name may hold a slash, and some agents run "Bash" as "bash".
bool fits_glob(const std::string& glob, const std::string& name) {
  return matches_glob(replace_all(replace_all(lower(glob), "**", "*"), "*", "**"), lower(name));
}

bool fits_name(const ToolRule& rule, const std::string& server, const std::string& name) {
  return fits_glob(rule.name, name) &&
         (rule.server.empty() || (!server.empty() && fits_glob(rule.server, server)));
}

bool occurs(const RE2& pattern, std::string_view text) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

// A command may come as a list of words, so a list is also searched as one line.
bool occurs_in(const RE2& pattern, const Json& value) {
  if (const auto* text = value.if_string()) return occurs(pattern, *text);
  if (const JsonObject* object = value.if_object()) {
    return std::ranges::any_of(
        *object, [&](const auto& entry) { return occurs_in(pattern, entry.value()); });
  }
  if (!value.is_array()) return false;
  Strings words;
  for (const Json& item : value.get_array()) {
    if (occurs_in(pattern, item)) return true;
    if (const auto* word = item.if_string()) words.emplace_back(*word);
  }
  return words.size() > 1 && occurs(pattern, join(words, " "));
}

// An exception is for the argument as a whole, and not for one harmless piece of it.
bool occurs_in_whole(const RE2& pattern, const Json& value) {
  if (const auto* text = value.if_string()) return occurs(pattern, *text);
  if (!value.is_array()) return false;
  Strings words;
  for (const Json& item : value.get_array()) {
    if (!item.is_string()) return false;
    words.emplace_back(item.get_string());
  }
  return occurs(pattern, join(words, " "));
}

class Arguments {
 public:
  explicit Arguments(const ToolCall& call) : call_(call) {}

  bool fit(const ToolRule& rule) {
    if (!rule.pattern) return true;
    const bool in_doubt = rule.action != "allow";
    if (call_.free_text)
      return (in_doubt || rule.argument.empty()) && occurs(*rule.pattern, call_.arguments);
    if (!parsed_) parsed_ = parse_json(trim(call_.arguments).empty() ? "{}" : call_.arguments);
    const Result<Json>& parsed = *parsed_;
    if (!parsed) return in_doubt;
    if (rule.argument.empty()) return occurs_in(*rule.pattern, *parsed);
    const Json& argument = member(*parsed, rule.argument);
    return in_doubt ? occurs_in(*rule.pattern, argument) : occurs_in_whole(*rule.pattern, argument);
  }

 private:
  const ToolCall& call_;
  std::optional<Result<Json>> parsed_;
};

}  // namespace

std::string ToolRule::text() const {
  std::string words = name;
  if (!server.empty()) words += " of " + server;
  if (!argument.empty()) words += " with " + argument;
  if (pattern) words += " matching " + match;
  return words;
}

bool ToolRule::operator==(const ToolRule& other) const {
  return text() == other.text() && action == other.action && rate == other.rate;
}

ToolRule read_tool_rule(TomlTable& table) {
  ToolRule rule;
  table.string("name", rule.name);
  table.string("server", rule.server);
  table.string("argument", rule.argument);
  table.string("match", [&](const std::string& text) -> Status {
    rule.match = text;
    rule.pattern = std::make_shared<const RE2>(text, RE2::Quiet);
    if (!rule.pattern->ok()) return fail("this is not an RE2 pattern: {}", rule.pattern->error());
    // In "double quotes" TOML has turned a word boundary into a backspace, which would never match.
    if (contains(text, "\b")) return fail(R"(write a pattern with \b in 'single quotes')");
    return done;
  });
  table.choice("action", {"allow", "ask", "deny"}, rule.action);
  table.string("rate", [&](const std::string& text) -> Status {
    ASSIGN(rule.rate, Rate::parse(text));
    return done;
  });
  rule.name = trim(rule.name);
  if (!table.has("name")) table.problem("name", R"(is missing; add name = "Bash", or "*")");
  if (!table.has("action") && !table.has("rate"))
    table.problem("action", R"(is missing; add action = "deny")");
  if (table.has("argument") && !table.has("match")) table.problem("argument", "needs a match");
  return rule;
}

ToolDecision decide_tool(const std::vector<ToolRule>& rules, const ToolCall& call) {
  ToolDecision decision;
  Arguments arguments(call);
  bool decided = false;
  for (const ToolRule& rule : rules) {
    const bool decides = !decided && !rule.action.empty();
    if (!decides && !rule.rate) continue;
    if (!fits_name(rule, call.server, call.name) || !arguments.fit(rule)) continue;
    if (rule.rate) decision.limits.push_back(rule);
    if (!decides) continue;
    decided = true;
    decision.action = rule.action;
    decision.rule = rule.text();
  }
  return decision;
}

bool is_always_denied(const std::vector<ToolRule>& rules, const std::string& server,
                      const std::string& name) {
  for (const ToolRule& rule : rules) {
    if (rule.action.empty() || !fits_name(rule, server, name)) continue;
    if (rule.action != "deny") return false;
    if (!rule.pattern) return true;
  }
  return false;
}

}  // namespace paddock::policy
