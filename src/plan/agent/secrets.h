#pragma once

#include "base/state_folder.h"
#include "egress/known_secrets.h"
#include "plan/tools/tool_secrets.h"
#include "sandbox/sandbox.h"
#include "secrets/stand_ins.h"

namespace paddock::plan {

// Takes the secrets out of the files that an agent brings into its jail.
class AgentSecrets {
 public:
  // `keys` are those of the project, and get the ones that are found here.
  AgentSecrets(const StateFolder& state, const Sandbox& sandbox, const egress::Vault& vault,
               std::vector<secrets::FoundKey>& keys);

  // For settings, in which a value's name can tell that it is a secret. `name` is for messages.
  Result<JsonObject> mask_settings(const std::string& name, const std::string& real,
                                   const JsonObject& settings);
  // For the file at `real`, by its name and as in a project. Any other kind is a mask_text().
  Result<std::string> mask_file(const std::string& name, const std::string& real,
                                const std::string& text);
  // Replaces what has the shape of a well-known key, and then does the next.
  Result<std::string> mask_text(std::string_view text);
  // Replaces the secrets that the sandbox knows.
  std::string mask_known(std::string_view text);

  bool is_dependency(const std::string& name) const;

  // Where the keys were found, for recall_agents_keys(). It has none of them.
  const JsonArray& sources() const { return sources_; }

 private:
  // An empty format is that of settings.
  Result<std::string> mask_as(const std::string& format, const std::string& name,
                              const std::string& real, std::string_view text);

  const egress::Vault& vault_;
  std::vector<secrets::FoundKey>& keys_;
  std::shared_ptr<const secrets::Masker> masker_;  // null if the profile masks nothing
  std::shared_ptr<const secrets::Catalogue> catalogue_;
  KeySpotter spotter_;
  egress::KnownSecrets of_vault_;
  egress::Scrubber of_keys_;
  size_t keys_added_ = 0;
  JsonArray sources_;
};

// For a jail that an earlier daemon started: those of its agent's keys that their files still have.
std::vector<secrets::FoundKey> recall_agents_keys(const StateFolder& state, const Sandbox& sandbox);

}  // namespace paddock::plan
