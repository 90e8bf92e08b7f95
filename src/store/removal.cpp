#include "store/removal.h"

#include <algorithm>
#include <array>

#include "store/retention.h"
#include "store/room.h"
#include "store/sandboxes.h"
#include "store/tombstones.h"
#include "store/transfer.h"

namespace paddock::store {
namespace {

constexpr std::int64_t rows_per_step = 128;
constexpr std::int64_t bytes_per_step = 512 * kib;

#define ITS_HISTORY "history = (SELECT id FROM histories WHERE sandbox = ?1)"

// Each deletes some rows, and no row goes before those that refer to it.
constexpr std::array removal_steps{
    "DELETE FROM conversations WHERE sandbox = ?1 AND name IN "
    "(SELECT name FROM conversations WHERE sandbox = ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM replies WHERE rowid IN "
    "(SELECT rowid FROM replies WHERE sandbox = ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM unindexed WHERE sandbox = ?1 AND turn IN "
    "(SELECT turn FROM unindexed WHERE sandbox = ?1 LIMIT ?2) RETURNING 1",
    "DELETE FROM checkpoints WHERE sandbox = ?1 AND number IN "
    "(SELECT number FROM checkpoints WHERE sandbox = ?1 ORDER BY number DESC LIMIT ?2) RETURNING 1",
    "DELETE FROM turns WHERE rowid IN "
    "(SELECT rowid FROM turns WHERE sandbox = ?1 ORDER BY number DESC LIMIT ?2) RETURNING 1"};

using Ids = std::vector<std::int64_t>;

// Newest first, since a message names its parent and a blob its base. Only an index is read.
Result<Ids> ids_of(Database& database, const char* const& sql, const std::string& sandbox) {
  Ids ids;
  TRY(database.query(sql, {sandbox}, [&](const Row& row) { ids.push_back(row.number(0)); }));
  std::ranges::sort(ids, std::greater());
  return ids;
}

Result<bool> is_long(Database& database, const std::string& sandbox) {
  ASSIGN(
      const MaybeNumber found,
      database.number("SELECT count(*) > ?2 OR total(size) > ?3 OR "
                      "(SELECT max(seq) FROM events WHERE sandbox = ?1) > 4 * ?2 FROM "
                      "(SELECT length(data) AS size FROM blobs WHERE " ITS_HISTORY " LIMIT ?2 + 1)",
                      {sandbox, rows_per_step, bytes_per_step}));
  return found == 1;
}

// Returns whether any went.
Result<bool> delete_rows(Database& database, const char* const& sql, const std::string& sandbox) {
  MaybeNumber any;
  TRY(delete_in_little_room(database, [&]() -> Status {
    ASSIGN(any, database.number(sql, {sandbox, rows_per_step}));
    return done;
  }));
  return any.has_value();
}

// `sql` deletes one row and returns its size. Returns where in `ids` to go on.
Result<size_t> delete_ids(Database& database, const char* const& sql, const Ids& ids,
                          const size_t& first) {
  size_t next = first;
  TRY(delete_in_little_room(database, [&]() -> Status {
    const size_t end = std::min(ids.size(), first + rows_per_step);
    std::int64_t bytes = 0;
    for (next = first; next < end && bytes < bytes_per_step; ++next) {
      ASSIGN(const MaybeNumber size, database.number(sql, {ids[next]}));
      bytes += size.value_or(0);
    }
    return done;
  }));
  return next;
}

Task<Status> empty_table(Store& store, std::string sandbox, const char* list, const char* erase) {
  CO_ASSIGN(const Ids ids, co_await store.call(ids_of, list, sandbox));
  for (size_t next = 0; next < ids.size();) {
    CO_ASSIGN(next, co_await store.call(delete_ids, erase, ids, next));
  }
  co_return done;
}

// Returns the last event that it has dealt with, which is `after` if there was none.
Result<std::int64_t> drop_some_payloads(Database& database, const std::string& sandbox,
                                        const std::int64_t& after) {
  std::int64_t through = after;
  std::int64_t bytes = 0;
  TRY(database.query(
      "SELECT seq, length(payload) FROM events WHERE sandbox = ? AND seq > ? ORDER BY seq LIMIT ?",
      {sandbox, after, rows_per_step}, [&](const Row& row) {
        if (bytes < bytes_per_step) through = row.number(0);
        bytes += row.number(1);
      }));
  TRY(delete_in_little_room(database, [&]() -> Status {
    TRY(drop_payloads(database, sandbox, Drop::All, after, through));
    return done;
  }));
  return through;
}

Task<Status> remove_long(Store& store, std::string id) {
  CO_TRY(co_await store.call(begin_removal, id));
  for (const char* sql : removal_steps) {
    for (bool more = true; more;) {
      CO_ASSIGN(more, co_await store.call(delete_rows, sql, id));
    }
  }
  CO_TRY(co_await empty_table(store, id, "SELECT id FROM messages WHERE " ITS_HISTORY,
                              "DELETE FROM messages WHERE id = ?"));
  CO_TRY(co_await empty_table(store, id, "SELECT id FROM blobs WHERE " ITS_HISTORY,
                              "DELETE FROM blobs WHERE id = ? RETURNING length(data)"));
  std::int64_t dropped = 0;
  for (std::int64_t before = -1; dropped != before;) {
    before = dropped;
    CO_ASSIGN(dropped, co_await store.call(drop_some_payloads, id, before));
  }
  co_return co_await store.call(erase_sandbox, id, dropped);
}

#undef ITS_HISTORY

}  // namespace

Status begin_removal(Database& database, const std::string& id) {
  return delete_in_little_room(database, [&]() -> Status {
    TRY(end_syncing(database, id));
    return database.execute(
        "UPDATE sandboxes SET settings = json_set(settings, '$.remove_on_exit', json('true'), "
        "'$.unfilled', json('true')) WHERE id = ?",
        {id});
  });
}

Task<Result<bool>> remove_sandbox(Store& store, std::string id) {
  CO_ASSIGN(const bool takes_steps, co_await store.call(is_long, id));
  if (!takes_steps) co_return co_await store.call(drop_sandbox, id);
  CO_TRY(co_await remove_long(store, id));
  co_return true;
}

}  // namespace paddock::store
