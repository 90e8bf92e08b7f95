#pragma once

#include "cli/client.h"
#include "cli/command.h"

// Commands whose NAME may be left out.

namespace paddock::cli {

enum class Prefer : std::uint8_t { Any, Running };

// Of the innermost project around the current folder, the sandbox last created or started.
Task<Result<std::string>> latest_here(Client& client, Prefer prefer = Prefer::Any);

struct NameRules {
  Prefer prefer = Prefer::Any;
  // The arguments that follow NAME, if the command has any.
  Strings* operands = nullptr;
  // Whether a first word that names no sandbox is one of those, and not a mistyped NAME.
  std::function<bool(const std::string&)> is_operand;
  // If at least one must be given, what the usage calls it.
  std::string_view required;
  bool takes_one = false;
};

// For `is_operand`.
bool is_path_operand(const std::string& word);
inline bool is_any_operand(const std::string& /*word*/) {
  return true;
}

// `name` holds the command's first argument or nothing, and is filled in before the work.
Outcome work_in_sandbox(Client& client, std::string& name, const NameRules& rules,
                        std::function<Outcome()> work);

// As with_daemon, for a command whose `*name` may be left out.
template <class Options>
Action with_sandbox(Outcome (*work)(Client&, const Options&), std::shared_ptr<Options> options,
                    std::string* name, const NameRules& rules = {}) {
  return with_daemon([work, options, name, rules](Client& client) {
    return work_in_sandbox(client, *name, rules,
                           [&client, work, options] { return work(client, *options); });
  });
}

}  // namespace paddock::cli
