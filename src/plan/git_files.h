#pragma once

#include "plan/file_plan.h"

// What makes git work in a jail as it does outside.

namespace paddock::plan {

// Gives the jail its own copies of the configs that the guard covers. Null if there are none.
Result<std::shared_ptr<secrets::GitConfigs>> add_git_configs(
    const StateFolder& state, const Sandbox& sandbox, std::shared_ptr<const secrets::Masker> masker,
    workspace::Guard& guard, jail::Layout& layout);
// The same, as the sandbox's last jail has left them.
std::shared_ptr<secrets::GitConfigs> git_configs_of(const StateFolder& state,
                                                    const Sandbox& sandbox,
                                                    std::shared_ptr<const secrets::Masker> masker);

// Holds the caller's own ignore rules, as the sandbox's last jail was given them.
std::string ignore_file_of(const StateFolder& state, const std::string& sandbox);

// Adds the caller's settings, says what git will miss, and returns variables for the jail. The
// request's `git` may have the texts "config", "aliases", "ignore" and "attributes"; "hooks" and
// "repository-hooks", each a core.hooksPath; and "signing", which is "user" or "repository".
Result<StringMap> add_git_files(const StateFolder& state, const Sandbox& sandbox,
                                const RunRequest& request, FilePlan& plan);

}  // namespace paddock::plan
