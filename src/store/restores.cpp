#include "store/restores.h"

#include "base/crypto.h"
#include "base/log.h"
#include "contract/events/restore.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

// What a mark's signature covers. It also gives the length of each timeline up to the mark.
Result<std::string> statement_of(Database& database, const events::Restored& mark,
                                 std::map<std::string, std::int64_t>& lengths) {
  std::string digest;
  TRY(database.query(
      "SELECT sandbox, max(seq), chain FROM events WHERE id <= ? GROUP BY sandbox ORDER BY sandbox",
      {mark.last_event}, [&](const Row& row) {
        lengths[row.text(0)] = row.number(1);
        digest = sha256({digest, fmt::format("{}\n{}\n", row.text(0), row.number(1)), row.text(2)});
      }));
  return fmt::format("paddock restore 1\n{}\n{}\n{}\n", mark.backup_time, mark.time, hex(digest));
}

}  // namespace

Status mark_restored(Database& database, const AuditKey& key, const std::string& backup_time) {
  return database.transaction(Durability::PowerLoss, [&]() -> Status {
    // By these the next daemon would kill the jails of the original, if that still runs here.
    TRY(
        database.execute("UPDATE sandboxes SET jail = json_remove(jail, '$.freezer', '$.init_pid', "
                         "'$.init_birth')"));
    ASSIGN(const MaybeNumber last, database.number("SELECT max(id) FROM events"));
    events::Restored mark{backup_time, format_time(now_ms()), last.value_or(0)};
    std::map<std::string, std::int64_t> lengths;
    ASSIGN(const std::string statement, statement_of(database, mark, lengths));
    ASSIGN(mark.signature, key.sign_text(statement));
    return append_event(database, daemon_timeline, events::daemon_restored(mark));
  });
}

bool Restore::has_lost(const Head& head) const {
  const auto length = lengths.find(head.sandbox);
  return is_sound && head.time >= backup_time && head.time <= time &&
         (length == lengths.end() || head.seq > length->second);
}

Result<std::vector<Restore>> find_restores(Database& database, const AuditKey& key) {
  std::map<std::int64_t, std::string> payloads;
  TRY(database.query("SELECT seq, payload FROM events WHERE sandbox = ? AND kind = ?",
                     {daemon_timeline, events::daemon_restored.name},
                     [&](const Row& row) { payloads[row.number(0)] = row.text(1); }));
  std::vector<Restore> restores;
  for (const auto& [seq, payload] : payloads) {
    Restore& restore = restores.emplace_back(Restore{seq});
    const auto mark = contract::parse<events::Restored>(payload);
    if (!mark) continue;
    ASSIGN(const std::string statement, statement_of(database, *mark, restore.lengths));
    restore.backup_time = mark->backup_time;
    restore.time = mark->time;
    restore.is_sound = key.has_signed_text(statement, mark->signature);
  }
  return restores;
}

}  // namespace paddock::store
