#include "store/sandboxes.h"

#include "base/log.h"
#include "store/retention.h"
#include "store/timeline.h"
#include "store/tombstones.h"

#define SELECT_SANDBOXES                                                                  \
  "SELECT id, owner, name, project, settings, profile, seed, created_at, running, jail, " \
  "started_at, exit_code, (SELECT turns FROM histories WHERE sandbox = sandboxes.id) "    \
  "FROM sandboxes "

namespace paddock::store {
namespace {

Result<std::vector<SandboxRecord>> select_sandboxes(Database& database, const char* sql,
                                                    Values values) {
  std::vector<SandboxRecord> records;
  Status intact = done;
  TRY(database.query(sql, values, [&](const Row& row) {
    const auto json = [&](int column) {
      auto value = parse_json(row.text(column));
      if (!value) intact = value.error().within("the record of " + row.text(2) + " is damaged");
      return value ? std::move(*value) : Json();
    };
    records.push_back({row.text(0), row.text(1), row.text(2), row.text(3), json(4), json(5),
                       row.text(6), row.number(7), row.number(8) != 0, json(9),
                       row.maybe_number(10), row.maybe_number(11), row.number(12)});
  }));
  if (!intact) return intact.error();
  return records;
}

Status change(Database& database, const char* sql, Values values, const std::string& id,
              std::string_view kind, const Json& event) {
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    TRY(database.execute(sql, values));
    ASSIGN(const MaybeNumber changed, database.number("SELECT changes()"));
    if (changed == 0) return fail(Fault::NotFound, "the sandbox has been removed");
    if (kind == "sandbox.created") {
      TRY(
          database.execute("INSERT OR IGNORE INTO timelines (sandbox, owner) SELECT id, owner FROM "
                           "sandboxes WHERE id = ?",
                           {id}));
    }
    if (kind == "jail.started")
      TRY(database.execute("DELETE FROM output_progress WHERE sandbox = ?", {id}));
    return append_event(database, id, kind, event);
  });
}

}  // namespace

Status create_sandbox(Database& database, const SandboxRecord& record, MaybeNumber quota) {
  if (quota) {
    ASSIGN(const MaybeNumber count,
           database.number("SELECT count(*) FROM sandboxes WHERE owner = ?", {record.owner}));
    if (count >= quota)
      return fail(Fault::Denied, "max_sandboxes is {} for {}; `paddock rm` one first", *quota,
                  record.owner);
  }
  Status created = change(
      database,
      "INSERT INTO sandboxes (id, owner, name, project, settings, profile, seed, created_at) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      {record.id, record.owner, record.name, record.project, to_text(record.settings),
       to_text(record.profile), Bytes{record.seed}, record.created_at},
      record.id, "sandbox.created", JsonObject{{"name", record.name}, {"project", record.project}});
  if (created || created.error().kind != Fault::Conflict) return created;
  return fail(Fault::Conflict,
              "a sandbox called {0} exists; carry on with `paddock resume {0}`, or delete it with "
              "`paddock rm {0}`",
              record.name);
}

Result<SandboxRecord> find_sandbox(Database& database, const std::string& owner,
                                   const std::string& name) {
  ASSIGN(auto found, select_sandboxes(database, SELECT_SANDBOXES "WHERE owner = ? AND name = ?",
                                      {owner, name}));
  if (found.empty()) {
    ASSIGN(found, select_sandboxes(database, SELECT_SANDBOXES "WHERE id = ? AND owner = ?",
                                   {name, owner}));
  }
  if (!found.empty()) return std::move(found.front());
  return fail(Fault::NotFound, "no sandbox is called \"{}\"; `paddock ls` lists them",
              printable(shorten(name, 80)));
}

Result<std::vector<SandboxRecord>> list_sandboxes(Database& database, const std::string& owner) {
  return select_sandboxes(
      database, SELECT_SANDBOXES "WHERE owner = ? ORDER BY coalesce(started_at, created_at), rowid",
      {owner});
}

Result<std::vector<SandboxRecord>> list_running_sandboxes(Database& database) {
  return select_sandboxes(database, SELECT_SANDBOXES "WHERE running", {});
}

Result<std::vector<SandboxRecord>> list_overdue_sandboxes(Database& database) {
  return select_sandboxes(
      database,
      SELECT_SANDBOXES
      "WHERE NOT running AND json_extract(settings, '$.remove_on_exit') AND "
      "(SELECT kind FROM events WHERE sandbox = sandboxes.id AND kind IN "
      "('sandbox.imported', 'jail.ended') ORDER BY seq DESC LIMIT 1) = 'jail.ended'",
      {});
}

Result<std::vector<SandboxRecord>> list_sandboxes_with_ttl(Database& database) {
  return select_sandboxes(database, SELECT_SANDBOXES "WHERE NOT running AND profile LIKE '%ttl%'",
                          {});
}

Result<std::int64_t> last_used(Database& database, const std::string& id) {
  ASSIGN(
      const MaybeNumber time,
      database.number("SELECT time FROM events WHERE sandbox = ? AND kind IN ('sandbox.created', "
                      "'sandbox.imported', 'sandbox.forked', 'jail.started', 'jail.ended', "
                      "'checkpoint.taken') ORDER BY seq DESC LIMIT 1",
                      {id}));
  return time.value_or(now_ms());
}

Status change_profile(Database& database, const std::string& id, const Json& profile,
                      const std::string& kind, const Json& event) {
  return change(database, "UPDATE sandboxes SET profile = ? WHERE id = ?", {to_text(profile), id},
                id, kind, event);
}

Status change_settings(Database& database, const std::string& id, const Json& settings) {
  return database.transaction(Durability::ProcessCrash, [&] {
    return database.execute("UPDATE sandboxes SET settings = ? WHERE id = ?",
                            {to_text(settings), id});
  });
}

Status mark_started(Database& database, const std::string& id, const Json& jail,
                    const Json& event) {
  return change(database,
                "UPDATE sandboxes SET running = 1, jail = ?, started_at = ?, exit_code = NULL "
                "WHERE id = ?",
                {to_text(jail), now_ms(), id}, id, "jail.started", event);
}

Status change_jail(Database& database, const std::string& id, const Json& jail,
                   const std::string& kind, const Json& event) {
  return change(database, "UPDATE sandboxes SET jail = ? WHERE id = ?", {to_text(jail), id}, id,
                kind, event);
}

Status mark_stopped(Database& database, const std::string& id, std::int64_t exit_code,
                    const Json& event) {
  return change(database, "UPDATE sandboxes SET running = 0, exit_code = ? WHERE id = ?",
                {exit_code, id}, id, "jail.ended", event);
}

Result<bool> drop_sandbox(Database& database, const std::string& id) {
  ASSIGN(const MaybeNumber turns,
         database.number("SELECT 1 FROM turns WHERE sandbox = ? LIMIT 1", {id}));
  ASSIGN(const MaybeNumber text, last_text_time(database, id));
  TRY(database.transaction(Durability::ProcessCrash, [&]() -> Status {
    TRY(erase_history(database, {id}));
    TRY(append_event(database, id, "sandbox.removed", JsonObject()));
    TRY(drop_payloads(database, id, Drop::All));
    return database.execute("DELETE FROM sandboxes WHERE id = ?", {id});
  }));
  return turns || text;
}

Status delete_sandbox(Database& database, const std::string& id) {
  ASSIGN(const bool had_text, drop_sandbox(database, id));
  if (!had_text) return done;
  // The sandbox is gone either way, so this is no failure of its removal.
  if (const Status released = release_space(database, false); !released)
    log_line(released.error().message);
  return done;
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
  return change(database, "INSERT INTO names VALUES (?, ?, ?)", {id, number, name}, id, "dns.name",
                JsonObject{{"name", name}});
}

Status forget_names(Database& database, const std::string& id) {
  return database.execute("DELETE FROM names WHERE sandbox = ?", {id});
}

}  // namespace paddock::store
