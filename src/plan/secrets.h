#pragma once

#include <string>

#include "egress/vault.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"
#include "secrets/stand_ins.h"

namespace paddock::plan {

using Secrets = egress::Secrets;

// For a new jail, on a worker: the sandbox's credentials, each read from its source.
Result<egress::Vault> open_vault(Loop& loop, Workers& workers, const Sandbox& sandbox,
                                 const Strings& revoked, Secrets secrets);

// For a jail that an earlier daemon started. Its secrets are read when they are first needed.
egress::Vault reopen_vault(Loop& loop, Workers& workers, const Sandbox& sandbox,
                           const JailFacts& facts);

// Gives the jail its placeholders: in variables, and in its view of each .env file.
Status add_placeholders(const egress::Vault& vault, const Sandbox& sandbox, StringMap& environment,
                        jail::Layout& layout, Strings& notices);

// Refuses a command that would itself carry a secret into the jail.
Status check_no_secret(const egress::Vault& vault, const jail::Command& command);
// The same, for keys that the vault does not have yet.
Status check_no_key(const std::vector<secrets::FoundKey>& keys, const jail::Command& command);
// The same, for a generated file.
Status check_no_secret(const egress::Vault& vault, const std::string& path, std::string_view text);

// The host's trees that the agent can change: for a companion, those of the agent it serves too.
Strings writable_trees(const Sandbox& sandbox);

// The host paths of the secrets that are files, each with a description.
StringMap secret_files(const Sandbox& sandbox);

}  // namespace paddock::plan
