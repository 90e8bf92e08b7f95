#pragma once

#include <map>

#include "policy/credential.h"

namespace paddock::policy {

class TomlTable;

// A service's keys, known by their shape or by the names that they are given.
struct KeyKind {
  std::string shape;  // a regular expression
  Strings names;      // globs
  Credential use;     // without hosts, such a key is masked and goes nowhere

  bool operator==(const KeyKind&) const = default;
};

// How a file's secrets are told from the rest of it.
inline const Strings secret_formats{"whole",         "git", "netrc",      "json",
                                    "json_if_keyed", "key", "assignments"};

// The table [secrets].
struct SecretRules {
  bool mask = true;
  Strings show;                          // globs of names
  Strings show_files;                    // as for files.hide
  std::map<std::string, Strings> files;  // by format
  Strings copies;                        // what a copy of such a file has after its name
  Strings examples;
  Strings dependencies;
  // Regular expressions.
  Strings names;
  Strings public_names;
  Strings public_values;
  std::map<std::string, KeyKind> keys;

  bool operator==(const SecretRules&) const = default;
};

void read_secret_rules(TomlTable& table, SecretRules& rules);

// What ships in the binary. A profile holds only what it adds.
const SecretRules& shipped_secret_rules();

}  // namespace paddock::policy
