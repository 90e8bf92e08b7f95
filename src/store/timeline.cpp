#include "store/timeline.h"

#include "base/crypto.h"
#include "base/log.h"

namespace paddock::store {
namespace {

Status commit_event(Database& database, const std::string& sandbox, const std::string& kind,
                    const Json& payload) {
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    // A request that outlasts `rm` must not leave a payload behind.
    ASSIGN(const MaybeNumber alive,
           database.number("SELECT 1 FROM sandboxes WHERE id = ?", {sandbox}));
    if (!alive) return fail(Fault::NotFound, "the sandbox has been removed");
    return append_event(database, sandbox, kind, payload);
  });
}

}  // namespace

Status append_event(Database& database, const std::string& sandbox, std::string_view kind,
                    const Json& payload) {
  std::int64_t seq = 1;
  std::string previous(32, '\0');
  TRY(database.query("SELECT seq, chain FROM events WHERE sandbox = ? ORDER BY seq DESC LIMIT 1",
                     {sandbox}, [&](const Row& row) {
                       seq = row.number(0) + 1;
                       previous = row.text(1);
                     }));
  const std::int64_t time = now_ms();
  const std::string text = to_text(payload);
  const std::string salt = random_bytes(16);
  const std::string digest = sha256({salt, text});
  const std::string chain =
      sha256({previous, fmt::format("{}\n{}\n{}\n{}\n", sandbox, seq, time, kind), digest});
  return database.execute(
      "INSERT INTO events (sandbox, seq, time, kind, salt, payload, digest, chain) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      {sandbox, seq, time, kind, Bytes{salt}, text, Bytes{digest}, Bytes{chain}});
}

Result<std::vector<Event>> list_events(Database& database, const std::string& sandbox,
                                       std::int64_t after, std::int64_t limit) {
  std::vector<Event> events;
  TRY(database.query(
      "SELECT seq, time, kind, payload FROM events WHERE sandbox = ? AND seq > ? "
      "ORDER BY seq LIMIT ?",
      {sandbox, after, limit}, [&](const Row& row) {
        auto payload = parse_json(row.text(3));
        events.push_back({row.number(0), row.number(1), row.text(2),
                          payload ? std::move(*payload) : Json(JsonObject{{"dropped", true}})});
      }));
  return events;
}

Result<EventCounts> count_events(Database& database, const EventCounts& known) {
  EventCounts counts = known;
  TRY(database.query("SELECT kind, count(*), max(id) FROM events WHERE id > ? GROUP BY kind",
                     {known.last_id}, [&](const Row& row) {
                       counts.by_kind[row.text(0)] += row.number(1);
                       counts.last_id = std::max(counts.last_id, row.number(2));
                     }));
  return counts;
}

Task<Status> Timeline::record(std::string kind, Json payload) {
  const Status stored = co_await store_.call(commit_event, sandbox_, kind, payload);
  if (stored) co_return done;
  Error error = stored.error().within("cannot write the timeline");
  if (error.kind != Fault::NotFound) log_line(error.message);
  error.kind = Fault::Failed;
  co_return error;
}

Task<> record_quietly(Timeline timeline, std::string kind, Json payload) {
  ignore(co_await timeline.record(kind, payload));
}

}  // namespace paddock::store
