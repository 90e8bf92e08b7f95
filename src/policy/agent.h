#pragma once

#include <map>
#include <string>

#include "base/result.h"
#include "base/text.h"
#include "policy/known_tools.h"
#include "policy/providers.h"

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

// How to tell which project a file of the caller's own conversations is of. With neither, only
// those of the project's sandboxes are brought in.
struct ConversationFolder {
  std::string folder_key;   // the first JSON member of this name has the working folder
  std::string folder_file;  // or a file of this name has, for all that lies beside it
  // JSON members that must have these values in a jail, for the agent to list the conversation.
  StringMap members;

  bool operator==(const ConversationFolder&) const = default;
};

// A file of settings in JSON or TOML. A key is its names with dots between them, each a glob.
struct SettingsFile {
  Strings only;          // the keys that come along; none means all
  Strings omit;          // those that mean nothing in a jail
  StringMap overridden;  // those that cannot work in a jail, and are left out: key -> what to say
  StringMap remarks;     // those that stay, but need more than that: key -> what to say
  Strings plain;         // those that hold no secret, whatever they look like
  Strings answers;       // those that pass from one sandbox of the project to the next
  Strings servers;       // tables of MCP servers

  bool operator==(const SettingsFile&) const = default;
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
  ProviderChoices provider;
  KnownTools tools;  // beside those that ship

  // What lasts for a project.
  std::map<std::string, ConversationFolder> conversations;
  Strings memory;          // globs of the folders in those that outlast a conversation
  Strings indexes;         // globs of what the agent makes again from its conversations
  Strings continue_flags;  // arguments that carry on the latest conversation

  // What comes along from the caller's home folder.
  std::map<std::string, SettingsFile> settings;
  Strings copies;          // globs of files and folders
  Strings scripts;         // globs of files that come only if the settings name them
  Strings logins;          // globs of what never comes, whatever leads to it
  StringMap moved;         // a path -> "$VARIABLE[/PATH]", where the caller has it if that is set
  StringMap folder_flags;  // an option that names folders to work in -> "one", "many" or "commas"

  bool operator==(const Agent&) const = default;
};

void read_agent(TomlTable& table, Agent& agent);

// Puts the model in the place of the argument "@MODEL@". With none, that argument is left out, and
// so is the option before it.
Result<Strings> with_model(Strings command, const std::string& model);

}  // namespace paddock::policy
