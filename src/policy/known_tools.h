#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace paddock::policy {

class TomlTable;

// What tool rules can name in place of a tool.
const Strings& tool_kinds();

// One entry of [agent.tools]: what an agent's tool does. An argument is named by its path, with
// dots between the names and `*` for each item of a list.
struct KnownTool {
  std::map<std::string, Strings> subjects;  // a kind -> the arguments with its command, path or URL
  std::string stands_for;   // the kind that a rule with this tool's name is taken to mean
  StringMap only_reads_if;  // an argument -> the value that makes an edit a read
  Strings script;           // the arguments with JavaScript that calls other tools
  Strings forwards;         // the two with another tool's name and arguments
  Strings patch;            // those with a patch
  std::string patch_paths;  // RE2, whose group is a path that the patch changes
  std::string in_shell;     // RE2: a command that runs this tool

  bool operator==(const KnownTool&) const = default;
};

// By their names in lower case.
using KnownTools = std::map<std::string, KnownTool>;

void read_known_tools(TomlTable& table, KnownTools& tools);

// A profile's own entries, and those that ship for every other name.
KnownTools with_shipped_tools(KnownTools own);

}  // namespace paddock::policy
