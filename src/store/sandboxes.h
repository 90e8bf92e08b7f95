#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "store/database.h"

// Each change to a sandbox is committed together with its event.

namespace paddock::store {

struct SandboxRecord {
  std::string id;
  std::string owner;
  std::string name;
  std::string project;
  Json settings;
  Json profile;
  std::string seed;
  std::int64_t created_at = 0;
  bool running = false;
  Json jail;
  MaybeNumber started_at;
  MaybeNumber exit_code;
  std::int64_t turns = 0;  // in its life, forgotten ones too
};

// Refused if its owner already has `quota` sandboxes.
Status create_sandbox(Database& database, const SandboxRecord& record, MaybeNumber quota);

// By name, or else by id.
Result<SandboxRecord> find_sandbox(Database& database, const std::string& owner,
                                   const std::string& name);
// The least recently used first.
Result<std::vector<SandboxRecord>> list_sandboxes(Database& database, const std::string& owner);
Result<std::vector<SandboxRecord>> list_running_sandboxes(Database& database);
// Those that were to go with a jail that has since ended here.
Result<std::vector<SandboxRecord>> list_overdue_sandboxes(Database& database);
// The stopped ones whose profile may set limits.ttl.
Result<std::vector<SandboxRecord>> list_sandboxes_with_ttl(Database& database);
// When it was last created, imported, started, stopped or given a checkpoint.
Result<std::int64_t> last_used(Database& database, const std::string& id);

Status change_profile(Database& database, const std::string& id, const Json& profile,
                      const std::string& kind, const Json& event);
Status change_settings(Database& database, const std::string& id, const Json& settings);
Status mark_started(Database& database, const std::string& id, const Json& jail, const Json& event);
Status change_jail(Database& database, const std::string& id, const Json& jail,
                   const std::string& kind, const Json& event);
Status mark_stopped(Database& database, const std::string& id, std::int64_t exit_code,
                    const Json& event);

// Deletes the sandbox and its history, and leaves its events as tombstones.
Status delete_sandbox(Database& database, const std::string& id);
// The same without release_space(), which is owed if this returns true.
Result<bool> drop_sandbox(Database& database, const std::string& id);

// The names that a sandbox's DNS has answered, in the order of their addresses.
Result<Strings> load_names(Database& database, const std::string& id);
Status add_name(Database& database, const std::string& id, std::int64_t number,
                const std::string& name);
Status forget_names(Database& database, const std::string& id);

}  // namespace paddock::store
