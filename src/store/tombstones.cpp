#include "store/tombstones.h"

#include "contract/events/jail.h"
#include "contract/events/model.h"
#include "contract/events/restore.h"
#include "contract/events/sandbox.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

constexpr std::int64_t events_per_batch = 5000;

Status each_payload(Database& database, const std::string& sandbox, Drop drop, std::int64_t after,
                    std::int64_t through, const std::function<void(const Row&)>& each) {
  return database.query(
      "SELECT id, time, kind, kind = ? AND NOT instr(payload, '\"output\":') "
      "FROM events WHERE sandbox = ? AND seq > ? AND seq <= ? AND payload IS NOT NULL ORDER BY seq",
      {events::jail_ended.name, sandbox, after, through}, [&](const Row& row) {
        const bool ended_in_silence = drop == Drop::Text && row.number(3) != 0;
        if (may_drop(drop, row.text(2)) && !ended_in_silence) each(row);
      });
}

// Returns how many events it has dealt with.
Result<std::int64_t> expire_some(Database& database, const std::string& sandbox, std::int64_t after,
                                 std::int64_t time) {
  std::int64_t through = after;
  bool old = true;
  TRY(
      database.query("SELECT seq, time FROM events WHERE sandbox = ? AND seq > ? "
                     "ORDER BY seq LIMIT ?",
                     {sandbox, after, events_per_batch}, [&](const Row& row) {
                       old = old && row.number(1) < time;
                       if (old) through = row.number(0);
                     }));
  ASSIGN(const std::int64_t count, drop_payloads(database, sandbox, Drop::Old, after, through));
  if (count > 0) {
    TRY(append_event(database, sandbox,
                     events::audit_expired({.through = through, .payloads = count})));
  }
  TRY(database.execute("UPDATE timelines SET expired = ? WHERE sandbox = ?", {through, sandbox}));
  return through - after;
}

}  // namespace

bool may_drop(Drop drop, std::string_view kind) {
  // These hold no text, and verifying needs them.
  if (drop == Drop::Old) {
    return kind != events::llm_turn.name && kind != events::audit_expired.name &&
           kind != events::daemon_restored.name;
  }
  return drop == Drop::All || events::holds_text(kind);
}

Result<std::int64_t> drop_payloads(Database& database, const std::string& sandbox, Drop drop,
                                   std::int64_t after, std::int64_t through) {
  std::vector<std::int64_t> ids;
  TRY(each_payload(database, sandbox, drop, after, through,
                   [&](const Row& row) { ids.push_back(row.number(0)); }));
  ASSIGN(const MaybeNumber shipped, database.number("SELECT min(shipped) FROM sinks"));
  for (const std::int64_t id : ids) {
    if (id > shipped.value_or(INT64_MAX)) {
      TRY(database.execute(
          "INSERT OR REPLACE INTO unshipped SELECT events.id, name, ifnull(salt, x''), payload "
          "FROM events LEFT JOIN sandboxes ON sandboxes.id = sandbox WHERE events.id = ?",
          {id}));
    }
    TRY(database.execute("UPDATE events SET salt = NULL, payload = NULL WHERE id = ?", {id}));
  }
  return static_cast<std::int64_t>(ids.size());
}

Result<MaybeNumber> last_text_time(Database& database, const std::string& sandbox) {
  MaybeNumber time;
  TRY(each_payload(database, sandbox, Drop::Text, 0, INT64_MAX,
                   [&](const Row& row) { time = row.number(1); }));
  return time;
}

Result<bool> expire_payloads(Database& database, std::int64_t time) {
  std::map<std::string, std::int64_t> due;
  TRY(database.query(
      "SELECT timelines.sandbox, expired FROM (SELECT id FROM sandboxes UNION ALL SELECT ?) kept "
      "CROSS JOIN timelines ON timelines.sandbox = kept.id "
      "CROSS JOIN events ON events.sandbox = kept.id AND seq = expired + 1 WHERE time < ?",
      {daemon_timeline, time}, [&](const Row& row) { due[row.text(0)] = row.number(1); }));
  if (due.empty()) return false;
  TRY(database.transaction(Durability::ProcessCrash, [&]() -> Status {
    std::int64_t total = 0;
    for (const auto& [sandbox, after] : due) {
      ASSIGN(const std::int64_t count, expire_some(database, sandbox, after, time));
      total += count;
      if (total >= events_per_batch) break;
    }
    return done;
  }));
  return true;
}

}  // namespace paddock::store
