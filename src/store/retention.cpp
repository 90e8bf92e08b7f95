#include "store/retention.h"

#include <malloc.h>

#include <algorithm>

#include "base/units.h"
#include "contract/events/sandbox.h"
#include "store/sandboxes.h"
#include "store/search.h"
#include "store/timeline.h"
#include "store/tombstones.h"

namespace paddock::store {
namespace {

constexpr std::int64_t max_copy_in_memory = 128 * mib;
constexpr std::int64_t small_file = 16 * mib;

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
  TRY(database.transaction(Durability::PowerLoss, [&]() -> Status {
    for (const std::string& sandbox : sandboxes) {
      ASSIGN(const std::int64_t turns, count_turns(database, sandbox));
      TRY(drop_payloads(database, sandbox, Drop::Text));
      TRY(append_event(database, sandbox,
                       events::history_forgotten({.turns = turns, .reason = std::string(reason)})));
    }
    return erase_history(database, sandboxes);
  }));
  return release_space(database, reason == "forget");
}

Status empty_log(Database& database) {
  bool blocked = false;
  TRY(database.query("PRAGMA wal_checkpoint(TRUNCATE)", {},
                     [&](const Row& row) { blocked = row.number(0) != 0; }));
  if (!blocked) return done;
  return fail(Fault::Conflict,
              "the history is deleted, but its bytes stay on disk while another program reads the "
              "database; close that program and try again");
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
  TRY(unindex(database, sandboxes));
  for (const std::string& sandbox : sandboxes) {
    for (const char* sql :
         {"DELETE FROM replies WHERE sandbox = ?", "DELETE FROM conversations WHERE sandbox = ?",
          "DELETE FROM unindexed WHERE sandbox = ?", "DELETE FROM turns WHERE sandbox = ?",
          "UPDATE checkpoints SET run = '', state = x'' WHERE sandbox = ?",
          "DELETE FROM messages WHERE history = (SELECT id FROM histories WHERE sandbox = ?)",
          "DELETE FROM blobs WHERE history = (SELECT id FROM histories WHERE sandbox = ?)"}) {
      TRY(database.execute(sql, {sandbox}));
    }
  }
  return done;
}

Status release_space(Database& database, bool thoroughly) {
  ASSIGN(const MaybeNumber is_cheap,
         database.number("SELECT page_count * page_size <= ? OR freelist_count * 4 >= page_count "
                         "FROM pragma_page_count, pragma_page_size, pragma_freelist_count",
                         {small_file}));
  // This much works on a disk that is too full for the rest.
  TRY(database.script("PRAGMA incremental_vacuum"));
  TRY(empty_log(database));
  // Every sandbox waits for a rewrite, so a small deletion does not cause that of a large file.
  if (!thoroughly && is_cheap == 0) return done;
  // secure_delete wipes a row, but not the copies that SQLite left in the unused part of other
  // pages when it moved that row. Only writing the file afresh gets rid of those.
  ASSIGN(const MaybeNumber size,
         database.number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
  if (size > max_copy_in_memory) TRY(database.script("PRAGMA temp_store = FILE"));
  const Status rewritten = database.script("VACUUM");
  malloc_trim(0);  // or the memory that held the copy stays with the daemon
  TRY(database.script("PRAGMA temp_store = MEMORY"));
  TRY(empty_log(database));
  if (rewritten) return done;
  return rewritten.error().within("the history is deleted, but pieces of it may stay on disk");
}

}  // namespace paddock::store
