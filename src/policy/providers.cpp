#include "policy/providers.h"

#include <re2/re2.h>

#include <algorithm>

#include "policy/fields.h"

namespace paddock::policy {
namespace {

TomlTable::Accept provider_pattern_into(std::string& pattern) {
  return [&pattern](const std::string& text) -> Status {
    pattern = text;
    const RE2 compiled(text, RE2::Quiet);
    if (!compiled.ok()) return fail("this is not an RE2 pattern: {}", compiled.error());
    return done;
  };
}

void read_patterns_by_name(TomlTable& parent, std::string_view key, StringMap& patterns) {
  parent.table(key, [&](TomlTable& table) {
    for (const std::string& name : table.keys())
      table.string(name, provider_pattern_into(patterns[name]));
  });
}

void read_provider_value(TomlTable& table, ProviderValue& value) {
  table.list("from", [&](const std::string& name) {
    return check_variable_name(value.from.emplace_back(name));
  });
  table.table("agents", [&](TomlTable& agents) {
    for (const std::string& name : agents.keys()) agents.list(name, into(value.agents[name]));
  });
  table.string("pattern", provider_pattern_into(value.pattern));
  table.string("about", value.about);
  if (table.has("otherwise")) table.string("otherwise", value.otherwise.emplace());
  if (value.from.empty()) table.problem("from", "must name a variable");
  for (const char* key : {"pattern", "about"}) {
    if (!table.has(key)) table.problem(key, "is missing");
  }
}

void read_provider_case(TomlTable& table, ProviderCase& part) {
  table.list("agents", into(part.agents));
  read_patterns_by_name(table, "when", part.when);
  table.string("refuse", part.refuse);
  table.table("sets", [&](TomlTable& sets) {
    for (const std::string& name : sets.keys()) sets.string(name, part.sets[name]);
  });
  table.list("passes", into(part.passes));
  table.string("adds", part.adds);
}

}  // namespace

bool all_hold(const Conditions& conditions, const StringMap& variables) {
  return std::ranges::all_of(conditions, [&](const auto& condition) {
    return std::ranges::any_of(variables, [&](const auto& variable) {
      return matches_glob(condition.first, variable.first) &&
             RE2::FullMatch(variable.second, RE2(condition.second, RE2::Quiet));
    });
  });
}

Result<std::string> ProviderValue::value_in(const StringMap& variables,
                                            const Strings& commands) const {
  const auto own =
      std::ranges::find_if(agents, [&](const auto& one) { return contains(commands, one.first); });
  const Strings& names = own == agents.end() ? from : own->second;
  for (const std::string& name : names) {
    const auto found = variables.find(name);
    if (found == variables.end() || found->second.empty()) continue;
    const RE2 compiled(pattern, RE2::Quiet);
    std::string value = found->second;
    const bool fits = compiled.NumberOfCapturingGroups() > 0
                          ? RE2::FullMatch(found->second, compiled, &value)
                          : RE2::FullMatch(found->second, compiled);
    if (fits && value.empty()) continue;  // such as an address that names no port
    if (fits && is_word(value, "-_.:/") && !contains(value, "..")) return value;
    // The value is not repeated, since a URL may have a password in it.
    return fail(Fault::Invalid, "{} must be {}", name, about);
  }
  if (otherwise) return *otherwise;
  return fail(Fault::Invalid, "set {} to {}", names.empty() ? "its variable" : names.front(),
              about);
}

void read_provider(TomlTable& table, Provider& provider) {
  table.table("values", [&](TomlTable& values) {
    for (const std::string& name : values.keys()) {
      values.table(name,
                   [&](TomlTable& entry) { read_provider_value(entry, provider.values[name]); });
    }
  });
  table.tables("cases",
               [&](TomlTable& entry) { read_provider_case(entry, provider.cases.emplace_back()); });
  table.list("replaces", into(provider.replaces));
}

void read_provider_choices(TomlTable& table, ProviderChoices& choices) {
  table.tables("choices", [&](TomlTable& entry) {
    ProviderChoices::Choice& choice = choices.choices.emplace_back();
    read_patterns_by_name(entry, "when", choice.when);
    entry.string("preset", choice.preset);
    entry.string("refuse", choice.refuse);
    if (choice.when.empty()) entry.problem("when", "must name a variable");
  });
  table.string("file", [&](const std::string& text) -> Status {
    ASSIGN(choices.file, home_path(text));
    return done;
  });
  table.string("table", choices.table);
  table.table("keys", [&](TomlTable& keys) {
    for (const std::string& name : keys.keys()) keys.list(name, into(choices.keys[name]));
  });
  read_patterns_by_name(table, "arguments", choices.arguments);
}

std::string with_values(std::string text, const StringMap& values) {
  for (const auto& [name, value] : values)
    text = replace_all(text, fmt::format("@{}@", name), value);
  return text;
}

}  // namespace paddock::policy
