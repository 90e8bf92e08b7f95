#include "store/transfer_tables.h"

#include <array>
#include <utility>

#define OWN_HISTORY "(SELECT id FROM histories WHERE sandbox = ?1)"
#define TURN_COLUMNS                                                                         \
  "number, parent, conversation, dialect, host, model, started_at, ended_at, envelope, "     \
  "messages_at, request, new_messages, reply, details, stop_reason, input_tokens, "          \
  "output_tokens, cache_read_tokens, cache_write_tokens, reply_messages, reasoning_tokens, " \
  "agent, response_id, details_blob, thread"
#define CHARGE_COLUMNS                                                         \
  "time, turn, model, turns, input_tokens, output_tokens, cache_read_tokens, " \
  "cache_write_tokens, reasoning_tokens, priced, estimated"

namespace paddock::store {
namespace {

using List = const std::vector<Value>&;

template <size_t count>
Result<MaybeNumber> run(Database& database, List values, const char* sql) {
  return [&]<size_t... index>(std::index_sequence<index...>) {
    return database.number(sql, {values[index]...});
  }(std::make_index_sequence<count>());
}

// A call that is under way counts as it would after a crash. Charges get no owner, so that they
// count against the sandbox and not against its new owner's day.
constexpr auto tables = std::to_array<MovingTable>({
    {'h', "nn", "SELECT turns, threads FROM histories WHERE sandbox = ?1",
     [](Database& database, List values) {
       return run<3>(database, values,
                     "INSERT INTO histories (sandbox, turns, threads) VALUES (?, ?, ?)");
     }},
    {'l', "nbLb",
     "SELECT id, hash, base, data FROM blobs WHERE history = " OWN_HISTORY " ORDER BY id",
     [](Database& database, List values) {
       return run<5>(database, values,
                     "INSERT INTO blobs (history, hash, base, data) VALUES (" OWN_HISTORY
                     ", ?3, ?4, ?5) RETURNING id");
     }},
    {'m', "nMbbl",
     "SELECT id, parent, wire_hash, content_hash, body FROM messages WHERE history = " OWN_HISTORY
     " ORDER BY id",
     [](Database& database, List values) {
       return run<6>(database, values,
                     "INSERT INTO messages (history, parent, wire_hash, content_hash, body) VALUES "
                     "(" OWN_HISTORY ", ?3, ?4, ?5, ?6) RETURNING id");
     }},
    {'t', "nNttttnnlnMnmttnnnnnntTLn",
     "SELECT " TURN_COLUMNS " FROM turns WHERE sandbox = ?1 ORDER BY number",
     [](Database& database, List values) {
       return run<26>(database, values,
                      "INSERT INTO turns (sandbox, " TURN_COLUMNS
                      ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
                      "?, ?, ?, ?)");
     }},
    {'d', "nnt",
     "SELECT turn, place, message FROM deliveries WHERE sandbox = ?1 ORDER BY turn, place",
     [](Database& database, List values) {
       return run<4>(database, values,
                     "INSERT INTO deliveries (sandbox, turn, place, message) VALUES (?, ?, ?, ?)");
     }},
    {'v', "ttnM",
     "SELECT name, dialect, turn, message FROM conversations WHERE sandbox = ?1 ORDER BY name",
     [](Database& database, List values) {
       return run<5>(database, values,
                     "INSERT INTO conversations (sandbox, name, dialect, turn, message) VALUES (?, "
                     "?, ?, ?, ?)");
     }},
    {'c', "nNtnnnnnnnntn",
     "SELECT " CHARGE_COLUMNS ", iif(kind = 'reserved', 'crash', kind), ifnull(cost, 0) FROM "
     "charges WHERE sandbox = ?1 ORDER BY id",
     [](Database& database, List values) {
       return run<14>(database, values,
                      "INSERT INTO charges (owner, sandbox, " CHARGE_COLUMNS
                      ", kind, cost) VALUES ('', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
     }},
    {'s', "nnn", "SELECT turns, tokens, cost FROM spending WHERE subject = ?1 AND day = -1",
     [](Database& database, List values) {
       return run<4>(database, values, "INSERT INTO spending VALUES (?, -1, ?, ?, ?)");
     }},
    {'k', "ntnnbbnt",
     "SELECT number, kind, turn, time, tree, state, exact, run FROM checkpoints WHERE sandbox = ?1 "
     "ORDER BY number",
     [](Database& database, List values) {
       return run<9>(database, values,
                     "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, x'', x'', '')");
     }},
    {'e', "nntBTbb",
     "SELECT seq, time, kind, salt, payload, digest, chain FROM events WHERE sandbox = ?1 ORDER BY "
     "seq",
     [](Database& database, List values) {
       return run<8>(database, values,
                     "INSERT INTO events (sandbox, seq, time, kind, salt, payload, digest, chain) "
                     "VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
     }},
});

}  // namespace

std::span<const MovingTable> moving_tables() {
  return tables;
}

}  // namespace paddock::store
