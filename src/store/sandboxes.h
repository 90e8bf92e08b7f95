#pragma once

#include <string>
#include <vector>

#include "contract/events/kinds.h"
#include "store/sandbox_record.h"

// Each change to a sandbox is committed together with its event.

namespace paddock::store {

// Refuses an owner who has `quota` sandboxes already.
Status check_quota(Database& database, const std::string& owner, MaybeNumber quota);
// The same, and that the record's name is free.
Status check_may_create(Database& database, const SandboxRecord& record, MaybeNumber quota);
// Adds the row and its timeline. The caller holds a transaction, and appends the first event.
Status insert_sandbox(Database& database, const SandboxRecord& record);
// All of that, with the event sandbox.created, in the caller's transaction.
Status add_sandbox(Database& database, const SandboxRecord& record, MaybeNumber quota);
// The same, in a transaction of its own.
Status create_sandbox(Database& database, const SandboxRecord& record, MaybeNumber quota);

// By name, or else by id: for what a caller has typed.
Result<SandboxRecord> find_sandbox(Database& database, const std::string& owner,
                                   const std::string& name);
// By id alone, which a sandbox's name cannot stand in for.
Result<SandboxRecord> load_sandbox(Database& database, const std::string& id);
// The least recently used first.
Result<std::vector<SandboxRecord>> list_sandboxes(Database& database, const std::string& owner);

// A place in the order of creation.
struct ListPlace {
  std::int64_t created_at = 0;
  std::string id;
  auto operator<=>(const ListPlace&) const = default;
};
struct Selection {
  Strings labels;  // each KEY=VALUE
  MaybeNumber running;
  std::optional<ListPlace> after;
  bool newest_first = false;
  std::int64_t limit = -1;  // negative: all
};
// Reads only the sandboxes that have the rarest of the labels, or without labels, those it returns.
Result<std::vector<SandboxRecord>> list_selected(Database& database, const std::string& owner,
                                                 const Selection& selection);

struct Due {
  Strings ids;       // of the sandboxes whose deadline has come
  MaybeNumber next;  // the earliest of the other deadlines
};
Result<Due> list_due(Database& database, std::int64_t now);

// All that have or had a sandbox, also those that are no longer callers.
Result<Strings> list_owners(Database& database);
// Whether its checkpoints show that no file changed, and its timeline that nothing was asked for.
Result<bool> did_nothing(Database& database, const std::string& id);
Result<std::vector<SandboxRecord>> list_running_sandboxes(Database& database);
// Those that were to go with a jail that has since ended here.
Result<std::vector<SandboxRecord>> list_overdue_sandboxes(Database& database);
// The stopped ones whose profile may set limits.ttl.
Result<std::vector<SandboxRecord>> list_sandboxes_with_ttl(Database& database);
// When it was last created, imported, started, stopped or given a checkpoint.
Result<std::int64_t> last_used(Database& database, const std::string& id);

// What the timeline says of a change, and how safely both are kept.
struct Change {
  events::Entry event;
  // What a person has decided, such as a revocation, must outlast a power cut.
  Durability durability = Durability::PowerLoss;
};
// Writes all of the record that can change.
Status save_sandbox(Database& database, const SandboxRecord& record, const Change& change);

// Deletes the sandbox and its history in one transaction, and leaves its events as tombstones.
// Returns whether any text went. store/removal.h is for a history of any length.
Result<bool> drop_sandbox(Database& database, const std::string& id);

// The names that a sandbox's DNS has answered, in the order of their addresses.
Result<Strings> load_names(Database& database, const std::string& id);
Status add_name(Database& database, const std::string& id, std::int64_t number,
                const std::string& name);
Status forget_names(Database& database, const std::string& id);

}  // namespace paddock::store
