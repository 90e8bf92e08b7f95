#include "store/timeline.h"

#include "base/crypto.h"
#include "base/log.h"

namespace paddock::store {
namespace {

// The last link of a sandbox's chain.
struct Tail {
  std::int64_t seq = 0;
  std::string chain = std::string(32, '\0');
};

Result<Tail> tail_of(Database& database, const std::string& sandbox) {
  Tail tail;
  TRY(database.query("SELECT seq, chain FROM events WHERE sandbox = ? ORDER BY seq DESC LIMIT 1",
                     {sandbox}, [&](const Row& row) { tail = {row.number(0), row.text(1)}; }));
  return tail;
}

Status append_to(Database& database, Tail& tail, const NewEvent& event) {
  if (tail.seq == 0 && event.sandbox == daemon_timeline) {
    TRY(database.execute("INSERT OR IGNORE INTO timelines (sandbox, owner) VALUES (?, '')",
                         {event.sandbox}));
  }
  const std::string payload = without_secrets(database, event.sandbox, event.payload);
  const std::int64_t time = now_ms();
  const std::string salt = random_bytes(salt_bytes);
  const std::string digest = sha256({salt, payload});
  const std::string heading =
      fmt::format("{}\n{}\n{}\n{}\n", event.sandbox, ++tail.seq, time, event.kind);
  tail.chain = sha256({tail.chain, heading, digest});
  return database.execute(
      "INSERT INTO events (sandbox, seq, time, kind, salt, payload, digest, chain) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      {event.sandbox, tail.seq, time, event.kind, Bytes{salt}, payload, Bytes{digest},
       Bytes{tail.chain}});
}

}  // namespace

std::string without_secrets(const Database& database, const std::string& sandbox,
                            std::string json) {
  const auto found = database.redactions.find(sandbox);
  if (found != database.redactions.end()) found->second->in_excerpts(json);
  return json;
}

Status append_event(Database& database, const std::string& sandbox, const events::Entry& event) {
  ASSIGN(Tail tail, tail_of(database, sandbox));
  return append_to(database, tail, {sandbox, std::string(event.kind), to_text(event.payload)});
}

Status commit_events(Database& database, std::vector<NewEvent>& events) {
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    std::map<std::string_view, Tail> tails;
    for (NewEvent& event : events) {
      if (!tails.contains(event.sandbox)) {
        // A request that outlasts `rm` must not leave a payload behind.
        ASSIGN(const MaybeNumber alive,
               database.number("SELECT 1 FROM sandboxes WHERE id = ?", {event.sandbox}));
        if (!alive && event.sandbox != daemon_timeline) continue;
        ASSIGN(tails[event.sandbox], tail_of(database, event.sandbox));
      }
      TRY(append_to(database, tails[event.sandbox], event));
      event.appended = true;
    }
    return done;
  });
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

Task<Status> Timeline::record(events::Entry event) {
  const Status stored =
      co_await store_.append(sandbox_, std::string(event.kind), to_text(event.payload));
  if (stored) co_return done;
  Error error = stored.error().within("cannot write the timeline");
  if (error.kind != Fault::NotFound) log_line(error.message);
  error.kind = Fault::Failed;
  co_return error;
}

Task<> record_quietly(Timeline timeline, events::Entry event) {
  ignore(co_await timeline.record(std::move(event)));
}

}  // namespace paddock::store
