#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/text.h"

// The tables [provider] and [agent.provider]: where models come from, if not from the agent's
// maker.

namespace paddock::policy {

class TomlTable;

// By a glob of variables' names, a pattern in RE2 for the whole value of one. All must hold.
using Conditions = StringMap;
bool all_hold(const Conditions& conditions, const StringMap& variables);

// What stands for @NAME@ in a provider's profile, such as a region.
struct ProviderValue {
  Strings from;         // variables; the first that is set counts
  std::string pattern;  // in RE2, for the whole of it; its first group, if it has one, is the value
  std::string about;    // what the user is asked for
  std::optional<std::string> otherwise;
  std::map<std::string, Strings> agents;  // by an agent's command, what takes the place of `from`

  // Whatever the pattern, the result can neither leave a string of TOML nor be a wildcard.
  Result<std::string> value_in(const StringMap& variables, const Strings& commands) const;
};

// A part of a provider's profile.
struct ProviderCase {
  Strings agents;   // it applies with any of these commands; none: with all
  Conditions when;  // on the variables, and on the values by their names
  std::string refuse;
  StringMap sets;  // further values, for this case and the later ones
  Strings passes;  // globs of the caller's variables that the jail gets, such as a model's name
  std::string adds;
};

struct Provider {
  std::map<std::string, ProviderValue> values;
  std::vector<ProviderCase> cases;
  Strings replaces;  // hosts that earlier layers have allowed, and that are allowed no longer
};

void read_provider(TomlTable& table, Provider& provider);

// How the user of an agent chooses a provider.
struct ProviderChoices {
  struct Choice {
    Conditions when;
    std::string preset;
    std::string refuse;  // with neither, the agent's own provider is meant

    bool operator==(const Choice&) const = default;
  };
  std::vector<Choice> choices;  // the first that holds counts

  std::string file;   // of the caller's settings, from "~/"
  std::string table;  // the one in it whose members are variables
  // A variable -> the keys of that file that stand for it. @NAME@ in one is another variable.
  std::map<std::string, Strings> keys;
  StringMap arguments;  // a variable -> a pattern with a group, for the arguments, one a line

  bool operator==(const ProviderChoices&) const = default;
};

void read_provider_choices(TomlTable& table, ProviderChoices& choices);

// Puts the values in the place of their blanks.
std::string with_values(std::string text, const StringMap& values);

}  // namespace paddock::policy
