#include "store/sandboxes.h"

#include "base/log.h"
#include "contract/events/files.h"
#include "contract/events/jail.h"
#include "contract/events/network.h"
#include "contract/events/sandbox.h"
#include "store/commands.h"
#include "store/retention.h"
#include "store/timeline.h"
#include "store/tombstones.h"

#define SELECT_SANDBOXES                                                                  \
  "SELECT id, owner, name, project, settings, profile, seed, created_at, running, jail, " \
  "started_at, exit_code, (SELECT turns FROM histories WHERE sandbox = sandboxes.id), "   \
  "deadline FROM sandboxes "

// Each of these has ?1 for the owner, ?2 and ?3 for the place, ?4 for the state and ?5 for the
// limit.
#define PAGE_BY_AGE(condition, beyond, order)                                                \
  "SELECT id FROM sandboxes WHERE owner = ?1 AND " condition " AND (created_at, id) " beyond \
  " (?2, ?3) ORDER BY created_at " order ", id " order " LIMIT ?5"
#define PAGE_BY_LABEL(beyond, order)                                                             \
  "SELECT sandbox FROM labels first WHERE owner = ?1 AND label = ?6 AND (created_at, "           \
  "sandbox) " beyond                                                                             \
  " (?2, ?3) AND (?4 IS NULL OR ?4 = (SELECT running FROM sandboxes WHERE id = first.sandbox)) " \
  "AND NOT EXISTS (SELECT 1 FROM json_each(?7) WHERE NOT EXISTS ("                               \
  "SELECT 1 FROM labels WHERE sandbox = first.sandbox AND label = value)) "                      \
  "ORDER BY created_at " order ", sandbox " order " LIMIT ?5"

namespace paddock::store {
namespace {

Result<std::vector<SandboxRecord>> select_sandboxes(Database& database, const char* sql,
                                                    Values values) {
  std::vector<SandboxRecord> records;
  Status intact = done;
  TRY(database.query(sql, values, [&](const Row& row) {
    SandboxRecord record{.id = row.text(0),
                         .owner = row.text(1),
                         .name = row.text(2),
                         .project = row.text(3),
                         .seed = row.text(6),
                         .created_at = row.number(7),
                         .running = row.number(8) != 0,
                         .started_at = row.maybe_number(10),
                         .exit_code = row.maybe_number(11),
                         .turns = row.number(12),
                         .deadline = row.maybe_number(13)};
    const Status read = decode_columns({row.text(4), row.text(5), row.text(9)}, record);
    if (!read) intact = read.error().within("the record of " + record.name + " is damaged");
    records.push_back(std::move(record));
  }));
  if (!intact) return intact.error();
  return records;
}

Error sandbox_removed() {
  return fail(Fault::NotFound, "the sandbox has been removed");
}

// The counting is cut short, so that a label which very many have costs little.
Result<std::string> rarest_label(Database& database, const std::string& owner,
                                 const Strings& labels) {
  std::string rarest = labels.front();
  if (labels.size() == 1) return rarest;
  std::int64_t fewest = 1000;
  for (const std::string& label : labels) {
    ASSIGN(const MaybeNumber count,
           database.number(
               "SELECT count(*) FROM (SELECT 1 FROM labels WHERE owner = ? AND label = ? LIMIT ?)",
               {owner, label, fewest}));
    if (count.value_or(fewest) >= fewest) continue;
    fewest = count.value_or(0);
    rarest = label;
  }
  return rarest;
}

Result<Strings> selected_ids(Database& database, const std::string& owner,
                             const Selection& selection) {
  const bool is_reversed = selection.newest_first;
  const ListPlace from =
      selection.after.value_or(ListPlace{is_reversed ? INT64_MAX : INT64_MIN, ""});
  Strings ids;
  const auto note = [&](const Row& row) { ids.push_back(row.text(0)); };
  if (!selection.labels.empty()) {
    ASSIGN(const std::string rarest, rarest_label(database, owner, selection.labels));
    TRY(database.query(is_reversed ? PAGE_BY_LABEL("<", "DESC") : PAGE_BY_LABEL(">", "ASC"),
                       {owner, from.created_at, from.id, selection.running, selection.limit, rarest,
                        to_text(to_json(selection.labels))},
                       note));
    return ids;
  }
  const char* of_any_state =
      is_reversed ? PAGE_BY_AGE("?4 IS NULL", "<", "DESC") : PAGE_BY_AGE("?4 IS NULL", ">", "ASC");
  const char* of_one_state = is_reversed ? PAGE_BY_AGE("running = ?4", "<", "DESC")
                                         : PAGE_BY_AGE("running = ?4", ">", "ASC");
  TRY(database.query(selection.running ? of_one_state : of_any_state,
                     {owner, from.created_at, from.id, selection.running, selection.limit}, note));
  return ids;
}

}  // namespace

Status check_quota(Database& database, const std::string& owner, MaybeNumber quota) {
  if (!quota) return done;
  ASSIGN(const MaybeNumber count,
         database.number("SELECT count(*) FROM sandboxes WHERE owner = ?", {owner}));
  if (count < quota) return done;
  return fail(Fault::Denied, "max_sandboxes is {} for {}; `paddock rm` one first", *quota, owner);
}

Status check_may_create(Database& database, const SandboxRecord& record, MaybeNumber quota) {
  TRY(check_quota(database, record.owner, quota));
  ASSIGN(const MaybeNumber taken,
         database.number("SELECT 1 FROM sandboxes WHERE owner = ? AND name = ?",
                         {record.owner, record.name}));
  if (!taken) return done;
  return fail(Fault::Conflict,
              "a sandbox called {0} exists; carry on with `paddock resume {0}`, or delete it with "
              "`paddock rm {0}`",
              record.name);
}

Status insert_sandbox(Database& database, const SandboxRecord& record) {
  const SandboxColumns columns = encode_columns(record);
  TRY(database.execute(
      "INSERT INTO sandboxes (id, owner, name, project, settings, profile, seed, created_at, jail, "
      "deadline) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {record.id, record.owner, record.name, record.project, columns.settings, columns.profile,
       Bytes{record.seed}, record.created_at, columns.jail, record.deadline}));
  for (const auto& [key, value] : record.settings.terms.labels) {
    TRY(database.execute(
        "INSERT INTO labels VALUES (?, ?, ?, ?)",
        {record.id, fmt::format("{}={}", key, value), record.owner, record.created_at}));
  }
  return database.execute("INSERT OR IGNORE INTO timelines (sandbox, owner) VALUES (?, ?)",
                          {record.id, record.owner});
}

Status add_sandbox(Database& database, const SandboxRecord& record, MaybeNumber quota) {
  TRY(check_may_create(database, record, quota));
  TRY(insert_sandbox(database, record));
  return append_event(database, record.id,
                      events::sandbox_created({.name = record.name, .project = record.project}));
}

Status create_sandbox(Database& database, const SandboxRecord& record, MaybeNumber quota) {
  return database.transaction(Durability::ProcessCrash,
                              [&] { return add_sandbox(database, record, quota); });
}

Result<SandboxRecord> find_sandbox(Database& database, const std::string& owner,
                                   const std::string& name) {
  // The id comes first, or a sandbox named like another's id would get what is meant for that one.
  ASSIGN(auto found,
         select_sandboxes(database, SELECT_SANDBOXES "WHERE id = ? AND owner = ?", {name, owner}));
  if (found.empty()) {
    ASSIGN(found, select_sandboxes(database, SELECT_SANDBOXES "WHERE owner = ? AND name = ?",
                                   {owner, name}));
  }
  if (!found.empty()) return std::move(found.front());
  return fail(Fault::NotFound, "no sandbox is called \"{}\"; `paddock ls` lists them",
              printable(shorten(name, 80)));
}

Result<SandboxRecord> load_sandbox(Database& database, const std::string& id) {
  ASSIGN(auto found, select_sandboxes(database, SELECT_SANDBOXES "WHERE id = ?", {id}));
  if (found.empty()) return sandbox_removed();
  return std::move(found.front());
}

Result<std::vector<SandboxRecord>> list_sandboxes(Database& database, const std::string& owner) {
  return select_sandboxes(
      database, SELECT_SANDBOXES "WHERE owner = ? ORDER BY coalesce(started_at, created_at), rowid",
      {owner});
}

Result<std::vector<SandboxRecord>> list_selected(Database& database, const std::string& owner,
                                                 const Selection& selection) {
  ASSIGN(const Strings ids, selected_ids(database, owner, selection));
  std::vector<SandboxRecord> records;
  records.reserve(ids.size());
  for (const std::string& id : ids) {
    ASSIGN(records.emplace_back(), load_sandbox(database, id));
  }
  return records;
}

Result<Due> list_due(Database& database, std::int64_t now) {
  Due due;
  TRY(database.query("SELECT id FROM sandboxes WHERE deadline <= ?", {now},
                     [&](const Row& row) { due.ids.push_back(row.text(0)); }));
  ASSIGN(due.next,
         database.number("SELECT min(deadline) FROM sandboxes WHERE deadline > ?", {now}));
  return due;
}

Result<Strings> list_owners(Database& database) {
  Strings owners;
  TRY(database.query("SELECT DISTINCT owner FROM timelines WHERE owner != '' ORDER BY owner", {},
                     [&](const Row& row) { owners.push_back(row.text(0)); }));
  return owners;
}

Result<bool> did_nothing(Database& database, const std::string& id) {
  ASSIGN(const MaybeNumber found,
         database.number(
             "SELECT 1 FROM checkpoints WHERE sandbox = ?1 GROUP BY sandbox "
             "HAVING count(*) > 1 AND count(DISTINCT tree) = 1 AND NOT EXISTS ("
             "SELECT 1 FROM events WHERE sandbox = ?1 AND (kind GLOB 'net.*' OR kind GLOB 'llm.*' "
             "OR kind GLOB 'tool.*' OR kind GLOB 'file.*' OR kind IN (?2, ?3)))",
             {id, events::sandbox_forked.name, events::sandbox_imported.name}));
  return found.has_value();
}

Result<std::vector<SandboxRecord>> list_running_sandboxes(Database& database) {
  return select_sandboxes(database, SELECT_SANDBOXES "WHERE running", {});
}

Result<std::vector<SandboxRecord>> list_overdue_sandboxes(Database& database) {
  return select_sandboxes(database,
                          SELECT_SANDBOXES
                          "WHERE NOT running AND json_extract(settings, '$.remove_on_exit') AND "
                          "(SELECT kind FROM events WHERE sandbox = sandboxes.id AND kind IN "
                          "(?1, ?2) ORDER BY seq DESC LIMIT 1) = ?2",
                          {events::sandbox_imported.name, events::jail_ended.name});
}

Result<std::vector<SandboxRecord>> list_sandboxes_with_ttl(Database& database) {
  return select_sandboxes(
      database,
      SELECT_SANDBOXES
      "WHERE NOT running AND (profile LIKE '%ttl%' OR json_extract(settings, '$.unfilled'))",
      {});
}

Result<std::int64_t> last_used(Database& database, const std::string& id) {
  ASSIGN(const MaybeNumber time,
         database.number("SELECT time FROM events WHERE sandbox = ? AND kind IN (?, ?, ?, ?, ?, ?) "
                         "ORDER BY seq DESC LIMIT 1",
                         {id, events::sandbox_created.name, events::sandbox_imported.name,
                          events::sandbox_forked.name, events::jail_started.name,
                          events::jail_ended.name, events::checkpoint_taken.name}));
  return time.value_or(now_ms());
}

Status save_sandbox(Database& database, const SandboxRecord& record, const Change& change) {
  const SandboxColumns columns = encode_columns(record);
  return database.transaction(change.durability, [&]() -> Status {
    ASSIGN(const MaybeNumber found,
           database.number(
               "UPDATE sandboxes SET settings = ?, profile = ?, jail = ?, running = ?, "
               "started_at = ?, exit_code = ?, deadline = ? WHERE id = ? RETURNING 1",
               {columns.settings, columns.profile, columns.jail, std::int64_t{record.running},
                record.started_at, record.exit_code, record.deadline, record.id}));
    if (!found) return sandbox_removed();
    if (change.event.kind == events::jail_started.name) {
      TRY(database.execute("DELETE FROM output_progress WHERE sandbox = ?", {record.id}));
      TRY(drop_main_command(database, record.id));
    }
    if (!record.running) TRY(lose_commands(database, record.id, {}));
    return change.event.kind.empty() ? done : append_event(database, record.id, change.event);
  });
}

Result<bool> drop_sandbox(Database& database, const std::string& id) {
  ASSIGN(const MaybeNumber turns,
         database.number("SELECT 1 FROM turns WHERE sandbox = ? LIMIT 1", {id}));
  ASSIGN(const MaybeNumber text, last_text_time(database, id));
  TRY(erase_sandbox(database, id, 0));
  return turns || text;
}

Result<Strings> load_names(Database& database, const std::string& id) {
  Strings names;
  TRY(database.query("SELECT number, name FROM names WHERE sandbox = ? ORDER BY number", {id},
                     [&](const Row& row) {
                       names.resize(static_cast<size_t>(row.number(0)));
                       names.push_back(row.text(1));
                     }));
  return names;
}

Status add_name(Database& database, const std::string& id, std::int64_t number,
                const std::string& name) {
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    TRY(database.execute("INSERT INTO names VALUES (?, ?, ?)", {id, number, name}));
    return append_event(database, id, events::dns_name({.name = name}));
  });
}

Status forget_names(Database& database, const std::string& id) {
  return database.execute("DELETE FROM names WHERE sandbox = ?", {id});
}

}  // namespace paddock::store
