#pragma once

#include "cli/client.h"
#include "cli/command.h"
#include "cli/profiles.h"

// The steps of `paddock run`, for commands that need a jail but not its output.

namespace paddock::cli {

struct SandboxOptions {
  std::string name;
  std::string project;
  std::string git_url;
  ProfileOptions profile;
  bool broad = false;
  bool remove_on_exit = false;
};

// The flags that decide what a new sandbox sees and reaches.
std::vector<Parameter> sandbox_flags(SandboxOptions& sandbox);

// What `paddock run` sends to start the command here.
Result<contract::Start> start_request_for(const contract::SandboxWithProfile& sandbox,
                                          Strings command);

// `program` is what the new sandbox will run, which may pick a preset.
Task<Result<contract::SandboxWithProfile>> create_sandbox(Client& client,
                                                          const SandboxOptions& options,
                                                          std::string program);

// Starts a sandbox that is not running, and first fills its copy if it `is_new`. The jail ends if
// the reply is destroyed.
Task<Result<http::Response>> start_held(Client& client, contract::SandboxWithProfile sandbox,
                                        Strings command, bool is_new);

// Runs `command`, or else the stopped sandbox's own, on this terminal, and returns its exit code.
Task<Result<int>> start_without_keys(Client& client, contract::Sandbox sandbox, Strings command);

}  // namespace paddock::cli
