#include "contract/events/sandbox.h"
#include "store/transfer.h"

namespace paddock::store {

Status begin_syncing(Database& database, const std::string& sandbox) {
  return database.execute("INSERT OR IGNORE INTO syncs (sandbox) VALUES (?)", {sandbox});
}

Status end_syncing(Database& database, const std::string& sandbox) {
  return database.execute("DELETE FROM syncs WHERE sandbox = ?", {sandbox});
}

Status mark_synced(Database& database, const std::string& sandbox, const Position& position) {
  return database.execute("UPDATE syncs SET seq = ?, checkpoint = ? WHERE sandbox = ?",
                          {position.seq, position.checkpoint, sandbox});
}

Result<MaybeNumber> forgotten_since_sync(Database& database, const std::string& sandbox) {
  return database.number(
      "SELECT max(seq) FROM events WHERE sandbox = ?1 AND kind = ?2 AND "
      "seq > (SELECT seq FROM syncs WHERE sandbox = ?1)",
      {sandbox, events::history_forgotten.name});
}

Result<std::vector<Synced>> list_synced(Database& database, const std::string& sandbox) {
  std::vector<Synced> found;
  TRY(database.query(
      "SELECT id, owner, running, "
      "syncs.seq < (SELECT max(seq) FROM events WHERE sandbox = syncs.sandbox) OR "
      "checkpoint < (SELECT max(number) FROM checkpoints WHERE sandbox = syncs.sandbox) AS behind, "
      "checkpoint FROM syncs CROSS JOIN sandboxes ON id = sandbox "
      "WHERE iif(?1 = '', running OR behind, id = ?1)",
      {sandbox}, [&](const Row& row) {
        found.push_back(
            {row.text(0), row.text(1), row.number(2) != 0, row.number(3) != 0, row.number(4)});
      }));
  return found;
}

}  // namespace paddock::store
