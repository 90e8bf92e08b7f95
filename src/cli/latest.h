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

// Fills in `name`, which holds the command's first argument or nothing.
Task<Status> settle_name(Client& client, std::string& name, const NameRules& rules);

// For `is_operand`.
bool is_path_operand(const std::string& word);
inline bool is_any_operand(const std::string& /*word*/) {
  return true;
}

// As with_daemon, with `*name` settled before the work begins.
template <class Options>
Action with_sandbox(Outcome (*work)(Client&, const Options&), std::shared_ptr<Options> options,
                    std::string* name, NameRules rules = {}) {
  return with_daemon([work, options, name, rules](Client& client) -> Outcome {
    CO_TRY(co_await settle_name(client, *name, rules));
    co_return co_await work(client, *options);
  });
}

}  // namespace paddock::cli
