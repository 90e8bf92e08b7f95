#include "store/fork.h"

#include <map>

#include "base/crypto.h"
#include "contract/events/model.h"
#include "contract/events/sandbox.h"
#include "store/envelopes.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

struct Fork : ForkPoint {
  std::string target;  // the new sandbox's id
};

// Within one history, a row has a higher id than those that it refers to, and than all before it.
class HistoryCopier {
 public:
  HistoryCopier(Database& database, const Fork& fork) : database_(database), fork_(fork) {}

  Status copy() {
    ASSIGN(from_, database_.number("SELECT id FROM histories WHERE sandbox = ?", {fork_.source}));
    if (!from_) return done;
    ASSIGN(to_,
           database_.number(
               "INSERT INTO histories SELECT NULL, ?2, ?3, coalesce(max(thread), 0) FROM turns "
               "WHERE sandbox = ?1 AND number <= ?3 RETURNING id",
               {fork_.source, fork_.target, fork_.turn}));
    // A conversation that was compacted after its last turn has a branch that belongs to no turn.
    ASSIGN(
        const MaybeNumber last_message,
        database_.number(
            "SELECT max(id) FROM (SELECT reply id FROM turns WHERE sandbox = ?1 AND number <= ?2 "
            "UNION ALL SELECT message FROM conversations WHERE sandbox = ?1 AND turn <= ?2)",
            {fork_.source, fork_.turn}));
    TRY(copy_blobs(last_message));
    TRY(copy_messages(last_message));
    TRY(copy_turns());
    return copy_conversations();
  }

 private:
  using Ids = std::map<MaybeNumber, MaybeNumber>;
  using Numbers = std::vector<MaybeNumber>;

  Result<std::vector<Numbers>> numbers(const char* sql, Values values, int columns) {
    std::vector<Numbers> rows;
    TRY(database_.query(sql, values, [&](const Row& row) {
      Numbers& each = rows.emplace_back(columns);
      for (int column = 0; column < columns; ++column) each[column] = row.maybe_number(column);
    }));
    return rows;
  }

  Status copy_blobs(MaybeNumber last_message) {
    ASSIGN(const auto rows,
           numbers("SELECT id, base FROM blobs WHERE history = ?1 AND id <= (SELECT max(id) FROM ("
                   "SELECT body id FROM messages WHERE history = ?1 AND id <= ?2 UNION ALL "
                   "SELECT max(envelope, coalesce(details_blob, 0)) FROM turns WHERE sandbox = ?3 "
                   "AND number <= ?4)) ORDER BY id",
                   {from_, last_message, fork_.source, fork_.turn}, 2));
    for (const Numbers& row : rows) {
      ASSIGN(blobs_[row[0]],
             database_.number("INSERT INTO blobs SELECT NULL, ?, hash, ?, NULL, data FROM blobs "
                              "WHERE id = ? RETURNING id",
                              {to_, blobs_[row[1]], row[0]}));
    }
    return done;
  }

  Status copy_messages(MaybeNumber last) {
    ASSIGN(
        const auto rows,
        numbers("SELECT id, parent, body FROM messages WHERE history = ? AND id <= ? ORDER BY id",
                {from_, last}, 3));
    for (const Numbers& row : rows) {
      ASSIGN(messages_[row[0]],
             database_.number(
                 "INSERT INTO messages SELECT NULL, ?, ?, wire_hash, content_hash, ? FROM messages "
                 "WHERE id = ? RETURNING id",
                 {to_, messages_[row[1]], blobs_[row[2]], row[0]}));
    }
    return done;
  }

  Status copy_turns() {
    ASSIGN(const auto rows,
           numbers("SELECT number, envelope, request, reply, details_blob, messages_at FROM turns "
                   "WHERE sandbox = ? AND number <= ? ORDER BY number",
                   {fork_.source, fork_.turn}, 6));
    EnvelopeHashes envelopes;
    for (const Numbers& row : rows) {
      events::LlmTurn event;
      TRY(
          database_.query("INSERT INTO turns SELECT ?1, number, parent, conversation, dialect, "
                          "host, model, started_at, ended_at, "
                          "?2, messages_at, ?3, new_messages, ?4, details, stop_reason, "
                          "input_tokens, output_tokens, "
                          "cache_read_tokens, cache_write_tokens, reply_messages, "
                          "reasoning_tokens, agent, response_id, ?5, thread "
                          "FROM turns WHERE sandbox = ?6 AND number = ?7 RETURNING number, model, "
                          "stop_reason, input_tokens, "
                          "output_tokens, (SELECT wire_hash FROM messages WHERE id = ?4)",
                          {fork_.target, blobs_[row[1]], messages_[row[2]], messages_[row[3]],
                           blobs_[row[4]], fork_.source, row[0]},
                          [&](const Row& turn) {
                            event = {.turn = turn.number(0),
                                     .model = turn.text(1),
                                     .stop_reason = turn.text(2),
                                     .input_tokens = turn.number(3),
                                     .output_tokens = turn.number(4),
                                     .hash = hex(turn.text(5)),
                                     .inherited = true};
                          }));
      ASSIGN(event.envelope_hash, envelopes.of(database_, row[1].value_or(0), row[5].value_or(0)));
      TRY(append_event(database_, fork_.target, events::llm_turn(event)));
    }
    TRY(database_.execute(
        "INSERT INTO unindexed SELECT sandbox, number FROM turns WHERE sandbox = ?",
        {fork_.target}));
    return database_.execute(
        "INSERT INTO deliveries SELECT ?, turn, place, message FROM deliveries "
        "WHERE sandbox = ? AND turn <= ?",
        {fork_.target, fork_.source, fork_.turn});
  }

  Status copy_conversations() {
    TRY(database_.execute(
        "INSERT INTO conversations SELECT sandbox, conversation, dialect, max(number), reply "
        "FROM turns WHERE sandbox = ? AND conversation != '' GROUP BY conversation",
        {fork_.target}));
    ASSIGN(const auto rows,
           numbers("SELECT turn, message FROM conversations WHERE sandbox = ? AND turn <= ?",
                   {fork_.source, fork_.turn}, 2));
    for (const Numbers& row : rows) {
      TRY(database_.execute("UPDATE conversations SET message = ? WHERE sandbox = ? AND turn = ?",
                            {messages_[row[1]], fork_.target, row[0]}));
    }
    return done;
  }

  Database& database_;
  const Fork& fork_;
  MaybeNumber from_;
  MaybeNumber to_;
  Ids blobs_;
  Ids messages_;
};

// All that the source has spent, which includes what it inherited, less what came later.
Status copy_spending(Database& database, const Fork& fork) {
  return database.execute(
      "INSERT INTO spending SELECT ?2, -1, max(0, spending.turns - later.turns), "
      "max(0, tokens - later.used), max(0, spending.cost - later.cost) FROM spending, "
      "(SELECT coalesce(sum(turns), 0) turns, coalesce(sum(cost), 0) cost, "
      "coalesce(sum(input_tokens + "
      "output_tokens + cache_read_tokens + cache_write_tokens), 0) used FROM charges "
      "WHERE sandbox = ?1 AND kind != 'reserved' AND iif(turn IS NULL, time > (SELECT time FROM "
      "checkpoints WHERE sandbox = ?1 AND number = ?4), turn > ?3)) later WHERE subject = ?1 AND "
      "day = -1",
      {fork.source, fork.target, fork.turn, fork.checkpoint});
}

}  // namespace

Status create_fork(Database& database, const SandboxRecord& record, MaybeNumber quota,
                   const ForkPoint& from) {
  const Fork fork{from, record.id};
  return database.transaction(Durability::PowerLoss, [&]() -> Status {
    ASSIGN(const SandboxRecord source, load_sandbox(database, fork.source));
    // A credential may have been revoked while the files were copied. A replay has no keys.
    SandboxRecord made = record;
    if (made.replay() == nullptr) made.jail.revoked = source.jail.revoked;
    TRY(add_sandbox(database, made, quota));
    const events::Entry event = events::sandbox_forked(
        {.from = source.name, .to = record.name, .turn = fork.turn, .checkpoint = fork.checkpoint});
    TRY(append_event(database, fork.source, event));
    TRY(append_event(database, fork.target, event));
    TRY(HistoryCopier(database, fork).copy());
    TRY(copy_spending(database, fork));
    return database.execute(
        "INSERT INTO checkpoints SELECT ?, number, kind, turn, time, tree, state, exact, run, x'', "
        "left_out, '' FROM checkpoints WHERE sandbox = ? AND number <= ? AND turn <= ?",
        {fork.target, fork.source, fork.checkpoint, fork.turn});
  });
}

}  // namespace paddock::store
