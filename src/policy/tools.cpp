#include "policy/tools.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "policy/toml_reader.h"
#include "policy/tool_uses.h"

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

bool is_found(const ToolRule& rule, const Json& value) {
  return rule.action == "allow" ? occurs_in_whole(*rule.pattern, value)
                                : occurs_in(*rule.pattern, value);
}

// Whether an entry names the call itself, as it is written.
class WrittenCall {
 public:
  explicit WrittenCall(const ToolCall& call) : call_(call) {}

  bool fits(const ToolRule& rule) {
    if (!rule.kind.empty() || !fits_name(rule, call_.server, call_.name)) return false;
    if (!rule.pattern) return true;
    const bool in_doubt = rule.action != "allow";
    if (call_.free_text)
      return (in_doubt || rule.argument.empty()) && occurs(*rule.pattern, call_.arguments);
    if (!parsed_) parsed_ = parse_json(trim(call_.arguments).empty() ? "{}" : call_.arguments);
    const Result<Json>& parsed = *parsed_;
    if (!parsed) return in_doubt;
    if (rule.argument.empty()) return occurs_in(*rule.pattern, *parsed);
    return is_found(rule, member(*parsed, rule.argument));
  }

 private:
  const ToolCall& call_;
  std::optional<Result<Json>> parsed_;
};

enum class Fit : std::uint8_t { No, Perhaps, Yes };

Fit fit_if(bool fits) {
  return fits ? Fit::Yes : Fit::No;
}

Fit fit_of_subject(const ToolRule& rule, const ToolUse& use, const Deed& deed) {
  if (use.call.name.empty() || (rule.pattern && deed.subject.is_null())) return Fit::Perhaps;
  return fit_if(!rule.pattern || is_found(rule, deed.subject));
}

Fit fit_of_input(const ToolRule& rule, const ScriptCall& call) {
  if (call.name.empty()) return Fit::Perhaps;
  if (!rule.pattern) return Fit::Yes;
  if (call.input.is_null() || contains(call.computed, rule.argument)) return Fit::Perhaps;
  if (rule.argument.empty() || (call.input.is_string() && rule.action != "allow"))
    return fit_if(occurs_in(*rule.pattern, call.input));
  return fit_if(is_found(rule, member(call.input, rule.argument)));
}

// How one entry fits each deed of a call.
class RuleFitter {
 public:
  RuleFitter(const ToolRule& rule, const KnownTools& known, const ToolCall& call, bool names_call)
      : rule_(rule), names_call_(names_call), is_own_(rule.server.empty() && call.server.empty()) {
    const auto named = known.find(lower(replace_all(rule.name, "*", "")));
    if (named == known.end() || named->second.stands_for.empty()) return;
    kind_ = named->second.stands_for;
    const auto subjects = named->second.subjects.find(kind_);
    names_subject_ =
        subjects != named->second.subjects.end() && contains(subjects->second, rule.argument);
  }

  const ToolRule& rule() const { return rule_; }
  // Otherwise it can only fit by extension: a tool inside the call, or another of the same kind.
  bool is_direct() const { return names_call_ || !rule_.kind.empty(); }

  Fit fit(const ToolUse& use, const Deed& deed) {
    const Fit found = names_call_ ? Fit::Yes : look(use, deed);
    return found == Fit::Perhaps && rule_.action == "allow" ? Fit::No : found;
  }

  // The tools of one kind share a count.
  std::string counted_tool(const ToolCall& call, const ToolUse& use) const {
    if (names_call_) return call.name;
    return fits_glob(rule_.name, use.call.name) ? use.call.name : replace_all(rule_.name, "*", "");
  }

 private:
  Fit look(const ToolUse& use, const Deed& deed) {
    if (!is_own_) return Fit::No;
    if (!rule_.kind.empty())
      return rule_.kind == deed.kind ? fit_of_subject(rule_, use, deed) : Fit::No;
    const bool same_kind = !kind_.empty() && kind_ == deed.kind;
    if (same_kind && names_subject_) return fit_of_subject(rule_, use, deed);
    if (!same_kind && !use.call.name.empty() && !fits_glob(rule_.name, use.call.name))
      return Fit::No;
    if (std::exchange(searched_, &use) != &use) input_fit_ = fit_of_input(rule_, use.call);
    // A search of every argument is not made doubtful by a computed folder or session.
    const bool hidden =
        rule_.argument.empty() && !use.call.computed.empty() && deed.subject.is_null();
    return input_fit_ == Fit::No && hidden ? Fit::Perhaps : input_fit_;
  }

  const ToolRule& rule_;
  bool names_call_;
  bool is_own_;       // neither the entry nor the call is a server's
  std::string kind_;  // that the entry's name stands for
  bool names_subject_ = false;
  const ToolUse* searched_ = nullptr;  // so that an input with many deeds is searched once
  Fit input_fit_ = Fit::No;
};

int strictness_of(const std::string& action) {
  if (action == "deny") return 2;
  return action == "ask" ? 1 : 0;
}

void tighten(ToolDecision& decision, const ToolRule& rule, Fit fit) {
  if (!decision.rule.empty() && strictness_of(rule.action) <= strictness_of(decision.action))
    return;
  decision.action = rule.action;
  decision.rule = rule.text();
  decision.for_one_server = !rule.server.empty();
  decision.in_doubt = fit == Fit::Perhaps;
}

void add_limit(ToolDecision& decision, const ToolRule& rule, const std::string& tool) {
  const bool is_new = std::ranges::none_of(decision.limits, [&](const ToolLimit& limit) {
    return limit.tool == tool && limit.rule == rule;
  });
  if (is_new) decision.limits.push_back({rule, tool});
}

// The first entry that fits counts, and so does the first that fits directly. So no extension of an
// entry lets through what the entries as they are written would stop.
void judge_deed(std::vector<RuleFitter>& fitters, const ToolCall& call, const ToolUse& use,
                const Deed& deed, ToolDecision& decision) {
  bool decided = false;
  bool decided_directly = false;
  for (RuleFitter& fitter : fitters) {
    const ToolRule& rule = fitter.rule();
    const bool is_shielded = fitter.is_direct() ? decided_directly : decided;
    const bool decides = !rule.action.empty() && (rule.narrows || !is_shielded);
    const Fit fit = decides || rule.rate ? fitter.fit(use, deed) : Fit::No;
    if (fit == Fit::No) continue;
    if (rule.rate) add_limit(decision, rule, lower(fitter.counted_tool(call, use)));
    if (!decides) continue;
    tighten(decision, rule, fit);
    // An entry that only may fit does not shield the deed from a stricter one after it.
    if (fit == Fit::Perhaps || rule.narrows) continue;
    decided = true;
    decided_directly = fitter.is_direct();
  }
}

}  // namespace

std::string ToolRule::text() const {
  std::string words = kind.empty() ? name : "any " + kind;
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
  table.choice("kind", tool_kinds(), rule.kind);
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
  if (!table.has("name") && !table.has("kind"))
    table.problem("name", R"(is missing; add name = "Bash" or "*", or kind = "shell")");
  for (const char* key : {"name", "server", "argument"}) {
    if (table.has("kind") && table.has(key)) table.problem(key, "does not go with a kind");
  }
  if (!table.has("action") && !table.has("rate"))
    table.problem("action", R"(is missing; add action = "deny")");
  if (table.has("argument") && !table.has("match")) table.problem("argument", "needs a match");
  return rule;
}

ToolDecision decide_tool(const std::vector<ToolRule>& rules, const KnownTools& known,
                         const ToolCall& call) {
  ToolDecision decision;
  if (rules.empty()) return decision;
  WrittenCall written(call);
  std::vector<RuleFitter> fitters;
  fitters.reserve(rules.size());
  for (const ToolRule& rule : rules) fitters.emplace_back(rule, known, call, written.fits(rule));
  std::vector<ToolUse> uses = uses_of(call, known);
  for (const ToolUse& use : uses) {
    for (const Deed& deed : use.deeds) judge_deed(fitters, call, use, deed, decision);
  }
  for (ToolUse& use : uses) {
    if (decision.action == "ask" && use.call.is_spelled_out())
      decision.shown.push_back({use.call.name, std::move(use.call.input)});
  }
  return decision;
}

bool is_always_denied(const std::vector<ToolRule>& rules, const std::string& server,
                      const std::string& name) {
  for (const ToolRule& rule : rules) {
    if (rule.action.empty()) continue;
    if (!rule.kind.empty() && server.empty() && rule.action != "deny") return false;
    if (!rule.kind.empty() || !fits_name(rule, server, name)) continue;
    if (rule.action != "deny") return false;
    if (!rule.pattern) return true;
  }
  return false;
}

}  // namespace paddock::policy
