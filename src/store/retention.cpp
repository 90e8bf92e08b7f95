#include "store/retention.h"

#include <algorithm>

#include "contract/events/sandbox.h"
#include "store/room.h"
#include "store/sandboxes.h"
#include "store/timeline.h"
#include "store/tombstones.h"

namespace paddock::store {
namespace {

// Of the last thing that forgetting would take from a sandbox without turns.
Result<MaybeNumber> last_trace_time(Database& database, const std::string& sandbox) {
  ASSIGN(const MaybeNumber text, last_text_time(database, sandbox));
  // A fork has its source's checkpoints before it has any event with text.
  ASSIGN(const MaybeNumber checkpoint,
         database.number("SELECT max(time) FROM checkpoints WHERE sandbox = ? AND run != ''",
                         {sandbox}));
  return std::max(text, checkpoint);
}

Status forget_all(Database& database, const Strings& sandboxes, std::string_view reason) {
  const auto erase = [&]() -> Status {
    for (const std::string& sandbox : sandboxes) {
      ASSIGN(const std::int64_t turns, count_turns(database, sandbox));
      TRY(drop_payloads(database, sandbox, Drop::Text));
      TRY(database.execute("UPDATE answers SET covers = '' WHERE origin = ?", {sandbox}));
      TRY(append_event(database, sandbox,
                       events::history_forgotten({.turns = turns, .reason = std::string(reason)})));
    }
    return erase_history(database, sandboxes);
  };
  TRY(delete_in_little_room(database, erase, Durability::PowerLoss));
  return release_space(database, reason == "forget");
}

}  // namespace

Result<std::int64_t> count_turns(Database& database, const std::string& sandbox) {
  ASSIGN(const MaybeNumber turns,
         database.number("SELECT count(*) FROM turns WHERE sandbox = ?", {sandbox}));
  return turns.value_or(0);
}

Result<std::int64_t> forget_history(Database& database, const std::string& sandbox) {
  std::string running;
  TRY(database.query("SELECT name FROM sandboxes WHERE id = ? AND running", {sandbox},
                     [&](const Row& row) { running = row.text(0); }));
  if (!running.empty()) {
    return fail(Fault::Conflict, "{0} is running; end its jail first with `paddock stop {0}`",
                running);
  }
  ASSIGN(const std::int64_t turns, count_turns(database, sandbox));
  // Also with nothing left to delete, which finishes what an earlier call could not.
  TRY(forget_all(database, {sandbox}, "forget"));
  return turns;
}

Result<std::vector<SandboxRecord>> list_expired(Database& database, std::int64_t time) {
  Strings expired;
  TRY(database.query(
      "SELECT id FROM sandboxes WHERE NOT running AND ? > "
      "(SELECT ended_at FROM turns WHERE sandbox = sandboxes.id ORDER BY number DESC LIMIT 1)",
      {time}, [&](const Row& row) { expired.push_back(row.text(0)); }));
  Strings silent;
  TRY(
      database.query("SELECT id FROM sandboxes WHERE NOT running AND NOT EXISTS (SELECT 1 FROM "
                     "turns WHERE sandbox = sandboxes.id)",
                     {}, [&](const Row& row) { silent.push_back(row.text(0)); }));
  for (const std::string& sandbox : silent) {
    ASSIGN(const MaybeNumber last, last_trace_time(database, sandbox));
    if (last.value_or(time) < time) expired.push_back(sandbox);
  }
  std::vector<SandboxRecord> records;
  for (const std::string& sandbox : expired) {
    ASSIGN(SandboxRecord record, load_sandbox(database, sandbox));
    records.push_back(std::move(record));
  }
  return records;
}

Status expire_history(Database& database, const Strings& sandboxes) {
  return forget_all(database, sandboxes, "keep_history");
}

Status erase_history(Database& database, const Strings& sandboxes) {
  for (const std::string& sandbox : sandboxes) {
    for (const char* sql :
         {"DELETE FROM replies WHERE sandbox = ?", "DELETE FROM conversations WHERE sandbox = ?",
          "DELETE FROM unindexed WHERE sandbox = ?", "DELETE FROM turns WHERE sandbox = ?",
          "DELETE FROM commands WHERE sandbox = ?",
          "UPDATE checkpoints SET run = '', state = x'' WHERE sandbox = ?",
          "DELETE FROM messages WHERE history = (SELECT id FROM histories WHERE sandbox = ?)",
          "DELETE FROM blobs WHERE history = (SELECT id FROM histories WHERE sandbox = ?)"}) {
      TRY(database.execute(sql, {sandbox}));
    }
  }
  return done;
}

Status erase_sandbox(Database& database, const std::string& id, std::int64_t bare_through) {
  return delete_in_little_room(database, [&]() -> Status {
    TRY(erase_history(database, {id}));
    TRY(append_event(database, id, events::sandbox_removed()));
    TRY(drop_payloads(database, id, Drop::All, bare_through));
    return database.execute("DELETE FROM sandboxes WHERE id = ?", {id});
  });
}

Result<std::int64_t> history_bytes(Database& database, const std::string& sandbox) {
  // The numbers are about what the fixed columns and the indexes of such a row take.
  ASSIGN(
      const MaybeNumber bytes,
      database.number(
          "SELECT (SELECT total(length(data) + ifnull(length(filter), 0) + 150) FROM histories "
          "  JOIN blobs ON blobs.history = histories.id LEFT JOIN word_filters ON blob = blobs.id"
          "  WHERE sandbox = ?1) + (SELECT count(*) * 300 FROM turns WHERE sandbox = ?1) + "
          "(SELECT total(length(payload)) FROM events WHERE sandbox = ?1)",
          {sandbox}));
  return bytes.value_or(0);
}

}  // namespace paddock::store
