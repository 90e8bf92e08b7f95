#pragma once

#include "cli/command.h"

// What the completions and the man page need to know of the commands.

namespace paddock::describe {

struct Entry {
  std::string path;  // the words after "paddock", as in "audit verify"; empty for paddock itself
  const cli::Command* command;
  std::vector<cli::Parameter> flags;  // but for hidden ones
  std::vector<cli::Parameter> arguments;
};

using Outline = std::vector<Entry>;

// `root`, which must outlive the result, and then each command before those beneath it.
Outline outline_of(const cli::Command& root);

// As in {"-f", "--force"}. The long one is the last.
Strings spellings_of(const cli::Parameter& flag);

// Those of the other flags that cannot be given with this one.
Strings excluded_by(const cli::Parameter& flag, const Entry& entry);

// What stands for the value in a synopsis, as in "FILE".
std::string placeholder_of(const cli::Parameter& parameter);

// What is offered as the value, as in "sandboxes" or "words day model". Each shell's template has a
// function that is named after the first word.
std::string offer_of(const cli::Parameter& parameter);

}  // namespace paddock::describe
