#pragma once

#include <map>

#include "base/text.h"

namespace paddock::policy {

class TomlTable;

// Where a version manager, a package manager or a kind of installation keeps its things.
// A path is absolute, starts with "~/" or "$VARIABLE", or else lies in the root. "$ROOT" in a
// value stands for the root.
struct Toolchain {
  std::string variable;  // names the root, outside and inside
  Strings roots;         // globs
  // Globs in a root. With one, a folder is a root only if it has a match, and then wherever it is.
  Strings markers;
  bool runtime = false;  // whether a link that a jail can write may open such a root
  Strings show;          // globs
  Strings hide;          // globs
  Strings writes;        // folders that the jail has of its own
  Strings versions;      // globs of variables that choose a version
  // Shows the root under /run/paddock/host instead, so that the jail can write at its place.
  bool aside = false;
  std::string unusable;                     // why its programs cannot run in a jail
  std::map<std::string, Strings> settings;  // TOML files, with the tables that come along
  StringMap files;                          // generated: path -> text
  StringMap env;

  // Globs of the caller's variables that it depends on.
  Strings variables() const;
  bool operator==(const Toolchain&) const = default;
};

using Toolchains = std::map<std::string, Toolchain>;

void read_toolchains(TomlTable& table, Toolchains& toolchains);

// What ships in the binary. A profile holds only what it adds.
const Toolchains& shipped_toolchains();

}  // namespace paddock::policy
