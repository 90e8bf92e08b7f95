#include "profiles/draft.h"

#include "policy/presets.h"
#include "profiles/flatten.h"
#include "profiles/loader.h"

namespace paddock::profiles {
namespace {

constexpr size_t max_refusal_lines = 200;
constexpr std::string_view preset_prefix = "preset ";

std::string toml_quoted(std::string_view text) {
  return fmt::format("\"{}\"",
                     replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\""));
}

}  // namespace

void Draft::Bounded::add(std::string line) {
  if (lines.size() < max_refusal_lines) {
    lines.insert(std::move(line));
  } else if (!lines.contains(line)) {
    ++left_out;
  }
}

void Draft::add(const contract::Event& event) {
  const std::string& kind = event.kind;
  const auto target = contract::decode<events::Target>(event.payload);
  if (!target) return;
  const auto host = policy::normalize_host(target->host);
  if (!host) return;
  const policy::Endpoint endpoint{*host, static_cast<std::uint16_t>(target->port)};
  if (kind == events::net_tunnel.name || kind == events::net_request.name) {
    const auto allowed = contract::decode<events::NetAllowed>(event.payload);
    if (!allowed) return;
    if (allowed->approval.empty()) {
      add_used(endpoint, allowed->rule, kind == events::net_tunnel.name);
    } else {
      // An approval is no reason to stop asking.
      add_note(endpoint, *target, "a person approved it");
    }
    return;
  }
  const auto refused = contract::decode<events::NetRefused>(event.payload);
  if (!refused) return;
  const Strings noted{"denied", "private-address", "push-denied", "approval-denied",
                      "approval-expired"};
  if (kind == events::net_refused.name && refused->reason == "unlisted") {
    add_unlisted(endpoint, *target);
  } else if (kind == events::net_failed.name || contains(noted, refused->reason)) {
    add_note(endpoint, *target, refused->why);
  }
}

void Draft::add_used(const policy::Endpoint& endpoint, const std::string& deciding_rule,
                     bool tunnelled) {
  // A forwarded port and an entry of git.push are no allow rules, and are kept as they are.
  auto rule = policy::Rule::parse(deciding_rule);
  if (!rule || !rule->covers(endpoint)) return;
  policy::Rule narrow{.host = endpoint.host, .port = rule->port};
  if (!tunnelled) {
    narrow.methods = rule->methods;
    narrow.path = rule->path;
  }
  // "10.0.0.0" and "/8/x" would together read as a range.
  if (const auto reread = policy::Rule::parse(narrow.text()); !reread || *reread != narrow) {
    narrow.port = endpoint.port;
  }
  used_.emplace(narrow.text(), deciding_rule);
}

void Draft::add_unlisted(const policy::Endpoint& endpoint, const events::Target& target) {
  // It is judged again, since `paddock allow` may have come after it.
  const std::string& method = target.method;
  const policy::Decision decision =
      method.empty() ? policy::decide_connection(profile_, endpoint)
                     : policy::decide_request(profile_, endpoint, {method, target.path});
  const auto literal = Address::parse(endpoint.host);
  if (literal && !policy::may_dial(profile_, *literal, {})) {
    add_note(endpoint, target, policy::private_address_grounds(*literal).why);
  } else if (decision.asks != policy::Decision::Asks::Nothing) {
    add_note(endpoint, target, "the profile now asks about it");
  } else if (decision.allowed) {
    add_used(endpoint, decision.rule, false);
  } else if (!decision.suggestion.empty()) {
    wanted_.add(decision.suggestion);
  } else {
    add_note(endpoint, target, "no rule can safely be drafted for it");
  }
}

void Draft::add_note(const policy::Endpoint& endpoint, const events::Target& target,
                     std::string_view why) {
  const std::string what =
      fmt::format("{} {}{}", target.method, policy::rule_for(endpoint), target.path);
  notes_.add(printable(fmt::format("{}: {}", shorten(trim(what), 200), shorten(why, 200))));
}

std::string Draft::allow_lines(const std::set<std::string>& from_presets) const {
  std::set<std::string> used;
  for (const auto& [narrow, deciding] : used_) {
    if (!from_presets.contains(deciding)) used.insert(narrow);
  }
  std::string text;
  const auto add_rest = [&](const Bounded& list) {
    if (list.left_out > 0) text += fmt::format("  # ... and {} more times.\n", list.left_out);
  };
  if (!used.empty()) text += "  # Used by the run.\n";
  for (const std::string& rule : used) text += fmt::format("  {},\n", toml_quoted(rule));
  if (!wanted_.lines.empty()) {
    text += "  # Refused as unlisted. The agent chose these: read each one before you keep it.\n";
  }
  for (const std::string& rule : wanted_.lines) text += fmt::format("  {},\n", toml_quoted(rule));
  add_rest(wanted_);
  if (!notes_.lines.empty()) text += "  # Refused for another reason, or not reached:\n";
  for (const std::string& note : notes_.lines) text += fmt::format("  #   {}\n", note);
  add_rest(notes_);
  return text;
}

Result<std::string> Draft::text() const {
  Strings names;
  std::vector<policy::Layer> presets;
  std::vector<policy::Layer> others;
  for (const policy::Layer& layer : layers_) {
    // What a preset found on this machine is a layer called "preset NAME, ...".
    const std::string title = layer.name.substr(0, layer.name.find(','));
    const std::string name = title.substr(std::min(preset_prefix.size(), title.size()));
    const bool preset = layer.name.starts_with(preset_prefix) && policy::is_preset(name);
    if (preset && !contains(names, toml_quoted(name))) names.push_back(toml_quoted(name));
    (preset ? presets : others).push_back(layer);
  }
  ASSIGN(const policy::Profile base, policy::combine(presets));
  std::set<std::string> from_presets;
  for (const policy::Rule& rule : base.network.allow) from_presets.insert(rule.text());

  std::string text = "# Drafted by `paddock draft` from what a sandbox did.\nversion = 1\n";
  if (!names.empty()) text += fmt::format("extends = [{}]\n", join(names, ", "));
  ASSIGN(const std::string tables, flatten(others, allow_lines(from_presets)));
  text += "\n" + tables;

  if (text.size() > max_profile_bytes) {
    return fail(Fault::TooLarge, "the run used more hosts than one profile can list");
  }
  presets.push_back({"the draft", text});
  TRY(policy::combine(presets));
  return text;
}

}  // namespace paddock::profiles
