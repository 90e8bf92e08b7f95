#include "store/sinks.h"

#include <boost/json/parse.hpp>

#include "base/crypto.h"
#include "base/log.h"
#include "base/units.h"

namespace paddock::store {
namespace {

constexpr size_t parcel_bytes = mib;
constexpr std::int64_t events_per_query = 50;
constexpr size_t parcel_events = 500;

Result<Cursor> cursor_of(Database& database, const std::string& sink) {
  Cursor cursor;
  TRY(database.query("SELECT shipped, signed FROM sinks WHERE name = ?", {sink},
                     [&](const Row& row) { cursor = {row.maybe_number(0), row.number(1)}; }));
  return cursor;
}

Status release_shipped(Database& database) {
  return database.execute(
      "DELETE FROM unshipped WHERE event <= ifnull((SELECT min(shipped) FROM sinks), ?)",
      {INT64_MAX});
}

// A head must not vouch for events that a power cut could still take. A commit that changes
// something and waits for the disk takes all the earlier ones with it.
Status make_durable(Database& database) {
  return database.transaction(Durability::PowerLoss, [&] {
    return database.execute(
        "INSERT INTO sinks (name) VALUES ('') ON CONFLICT DO UPDATE SET syncs = syncs + 1");
  });
}

Head head_in(const Row& row) {
  return {row.text(0), row.text(1), row.number(2), hex(row.text(3))};
}

Line line_in(const Row& row) {
  JsonObject json{{"type", "event"},
                  {"id", row.number(0)},
                  {"sandbox", row.text(1)},
                  {"name", row.text(9).empty() ? Json() : Json(row.text(9))},
                  {"owner", row.text(10)},
                  {"seq", row.number(2)},
                  {"time", format_time(row.number(3))},
                  {"time_ms", row.number(3)},
                  {"kind", row.text(4)}};
  if (const std::string payload = row.text(6); !payload.empty()) {
    // A path or an argument need not be UTF-8, and the digest needs its very bytes.
    boost::system::error_code invalid;
    ignore(boost::json::parse(payload, invalid));
    json[invalid ? "payload_base64" : "payload"] = invalid ? base64_encode(payload) : payload;
    json["salt"] = hex(row.text(5));
  }
  json["digest"] = hex(row.text(7));
  json["chain"] = hex(row.text(8));
  return {row.text(1), row.text(4), to_text(json)};
}

}  // namespace

Status register_sinks(Database& database, const Strings& names) {
  Strings known;
  TRY(database.query("SELECT name FROM sinks WHERE shipped IS NOT NULL", {},
                     [&](const Row& row) { known.push_back(row.text(0)); }));
  // Nothing is written as a rule, so that a daemon starts on a full disk.
  if (std::is_permutation(known.begin(), known.end(), names.begin(), names.end())) return done;
  return database.transaction(Durability::PowerLoss, [&]() -> Status {
    for (const std::string& name : names) {
      TRY(database.execute(
          "INSERT INTO sinks (name, shipped) VALUES (?, 0) "
          "ON CONFLICT DO UPDATE SET shipped = 0, signed = 0 WHERE shipped IS NULL",
          {name}));
    }
    for (const std::string& name : known) {
      if (!contains(names, name)) TRY(database.execute("DELETE FROM sinks WHERE name = ?", {name}));
    }
    return release_shipped(database);
  });
}

Result<Parcel> next_events(Database& database, const std::string& sink) {
  Parcel parcel;
  ASSIGN(parcel.next, cursor_of(database, sink));
  if (!parcel.next.shipped) return parcel;
  size_t bytes = 0;
  for (bool more = true; more && bytes < parcel_bytes && parcel.lines.size() < parcel_events;) {
    more = false;
    TRY(database.query(
        "SELECT e.id, e.sandbox, seq, time, kind, ifnull(e.salt, u.salt), "
        "ifnull(e.payload, u.payload), digest, chain, ifnull(s.name, u.name), t.owner "
        "FROM events e LEFT JOIN unshipped u ON u.event = e.id "
        "LEFT JOIN sandboxes s ON s.id = e.sandbox LEFT JOIN timelines t ON t.sandbox = e.sandbox "
        "WHERE e.id > ? ORDER BY e.id LIMIT ?",
        {parcel.next.shipped, events_per_query}, [&](const Row& row) {
          if (bytes >= parcel_bytes) return;
          bytes += parcel.lines.emplace_back(line_in(row)).json.size();
          parcel.next.shipped = row.number(0);
          more = true;
        }));
  }
  return parcel;
}

Result<DueHeads> next_heads(Database& database, const std::string& sink) {
  DueHeads due;
  ASSIGN(due.next, cursor_of(database, sink));
  TRY(database.query(
      "SELECT sandbox, owner, seq, chain, id FROM events LEFT JOIN timelines USING (sandbox) "
      "WHERE id IN (SELECT max(id) FROM events NOT INDEXED WHERE id > ? AND id <= ? "
      "GROUP BY sandbox) ORDER BY id",
      {due.next.signed_to, due.next.shipped.value_or(INT64_MAX)}, [&](const Row& row) {
        due.heads.push_back(head_in(row));
        due.next.signed_to = row.number(4);
      }));
  if (!due.heads.empty()) TRY(make_durable(database));
  return due;
}

Status save_cursor(Database& database, const std::string& sink, const Cursor& cursor) {
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    // Only register_sinks() adds one that takes events, so one that it has dropped stays away.
    if (!cursor.shipped)
      TRY(database.execute("INSERT OR IGNORE INTO sinks (name) VALUES (?)", {sink}));
    TRY(database.execute("UPDATE sinks SET shipped = ?, signed = ? WHERE name = ?",
                         {cursor.shipped, cursor.signed_to, sink}));
    return release_shipped(database);
  });
}

Result<std::vector<Head>> current_heads(Database& database,
                                        const std::optional<std::string>& owner) {
  TRY(make_durable(database));
  std::vector<Head> heads;
  const std::string wanted = owner.value_or("");
  TRY(database.query(
      "WITH known (sandbox) AS (SELECT sandbox FROM timelines WHERE owner = ?2 "
      "UNION SELECT sandbox FROM events WHERE ?1 AND seq = 1) "
      "SELECT sandbox, owner, seq, chain FROM known CROSS JOIN events USING (sandbox) "
      "LEFT JOIN timelines USING (sandbox) "
      "WHERE seq = (SELECT max(seq) FROM events WHERE sandbox = known.sandbox) ORDER BY id",
      {owner ? 0 : 1, wanted}, [&](const Row& row) { heads.push_back(head_in(row)); }));
  return heads;
}

}  // namespace paddock::store
