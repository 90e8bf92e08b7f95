#pragma once

#include <map>
#include <string>

#include "base/result.h"
#include "base/text.h"

namespace paddock::policy {

class TomlTable;

// How an agent names the folder that holds the sessions of one working folder.
struct SessionNaming {
  std::string dashes = "[^A-Za-z0-9]";  // in RE2: what becomes '-'
  std::string prefix;
  std::string suffix;

  // The name without its suffix, and so the start of the names for all folders beneath that one.
  std::string stem_for(std::string working_folder) const;
  bool operator==(const SessionNaming&) const = default;
};

// The table [agent] of a profile. Its paths start with "~/".
struct Agent {
  Strings commands;  // those that pick this preset
  // Unattended, with the task on stdin: from the start, and carrying on.
  Strings run;
  Strings resume;
  bool is_default = false;  // for a service's triggers
  Strings skills;           // the folders in which it looks for them
  Strings transcripts;      // globs of where it keeps prompts and replies
  std::map<std::string, SessionNaming> sessions;
  StringMap subagents;  // a header that marks a subagent's request -> the one that has its id
  StringMap base_urls;  // a variable that may name a gateway -> the provider's own host

  bool operator==(const Agent&) const = default;
};

void read_agent(TomlTable& table, Agent& agent);

// Puts the model in the place of the argument "@MODEL@". With none, that argument is left out, and
// so is the option before it.
Result<Strings> with_model(Strings command, const std::string& model);

}  // namespace paddock::policy
