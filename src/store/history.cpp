#include "store/history.h"

#include <limits>

#include "base/crypto.h"
#include "base/log.h"
#include "contract/events/model.h"
#include "store/blobs.h"
#include "store/envelopes.h"
#include "store/search.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

constexpr std::int64_t whole_path = std::numeric_limits<std::int64_t>::max();

// The default value stands above the root.
struct Node {
  MaybeNumber id;
  std::string wire_hash = std::string(32, '\0');
  std::string content_hash = std::string(32, '\0');
  size_t fresh = 0;  // how many messages, up to this one, have just been seen for the first time
};

Result<std::int64_t> history_of(Database& database, const std::string& sandbox) {
  TRY(database.execute("INSERT INTO histories (sandbox) VALUES (?) ON CONFLICT DO NOTHING",
                       {sandbox}));
  ASSIGN(const MaybeNumber id,
         database.number("SELECT id FROM histories WHERE sandbox = ?", {sandbox}));
  return id.value_or(0);
}

// The indexes hold a hash's first bytes. The "+" keeps SQLite from putting the parameter in the
// column's place, after which the expression would no longer match the index's.
Result<Node> find_node(Database& database, std::int64_t history, const std::string& hash) {
  Node node;
  TRY(database.query(
      "SELECT id, content_hash FROM messages WHERE history = ?1 "
      "AND substr(wire_hash, 1, 5) = substr(?2, 1, 5) AND +wire_hash = ?2",
      {history, Bytes{hash}}, [&](const Row& row) { node = {row.number(0), hash, row.text(1)}; }));
  return node;
}

Result<Node> add_node(Database& database, std::int64_t history, const Node& parent,
                      std::string_view message, const NewTurn& turn) {
  const std::string wire_hash = sha256({parent.wire_hash, message});
  ASSIGN(Node node, find_node(database, history, wire_hash));
  if (node.id) return node;
  node.wire_hash = wire_hash;
  // It only links spellings, so half of it will do. A twin from version 1 has all of it, which the
  // hashes of that twin's children were made from.
  node.content_hash = sha256({parent.content_hash, turn.normalize(message)}).substr(0, 16);
  MaybeNumber twin;
  const std::string half = node.content_hash;
  TRY(
      database.query("SELECT body, content_hash FROM messages WHERE history = ?1 "
                     "AND substr(content_hash, 1, 5) = substr(?2, 1, 5) "
                     "AND substr(content_hash, 1, 16) = ?2 LIMIT 1",
                     {history, Bytes{half}}, [&](const Row& row) {
                       twin = row.number(0);
                       node.content_hash = row.text(1);
                     }));
  node.fresh = twin ? 0 : parent.fresh + 1;
  ASSIGN(const std::int64_t body, put_blob(database, history, message, twin));
  ASSIGN(node.id,
         database.number("INSERT INTO messages (history, parent, wire_hash, content_hash, body) "
                         "VALUES (?, ?, ?, ?, ?) RETURNING id",
                         {history, parent.id, Bytes{wire_hash}, Bytes{node.content_hash}, body}));
  return node;
}

// Returns the request's last message, after adding those past the longest stored prefix.
Result<Node> add_request(Database& database, std::int64_t history, const NewTurn& turn) {
  const auto& messages = turn.request.messages;
  Node node;
  Strings hashes{node.wire_hash};
  for (const std::string_view message : messages)
    hashes.push_back(sha256({hashes.back(), message}));
  size_t known = messages.size();
  for (; known > 0; --known) {
    ASSIGN(node, find_node(database, history, hashes[known]));
    if (node.id) break;
  }
  for (; known < messages.size(); ++known) {
    ASSIGN(node, add_node(database, history, node, messages[known], turn));
  }
  return node;
}

struct Lineage {
  MaybeNumber parent;
  std::int64_t new_messages = 0;
};

// Climbs from the last message to the nearest that was a turn's reply, however it is spelled now.
// Where the client has rewritten that reply, the end of that turn's request shows the link.
Result<Lineage> find_lineage(Database& database, MaybeNumber message) {
  Lineage lineage;
  for (; message; ++lineage.new_messages) {
    ASSIGN(lineage.parent,
           database.number("SELECT max(number) FROM messages own "
                           "CROSS JOIN messages twin ON twin.history = own.history "
                           "AND substr(twin.content_hash, 1, 5) = substr(own.content_hash, 1, 5) "
                           "AND +twin.content_hash = own.content_hash "
                           "CROSS JOIN turns ON reply = twin.id OR (?2 AND request = twin.id) "
                           "WHERE own.id = ?1",
                           {message, lineage.new_messages}));
    if (lineage.parent) break;
    ASSIGN(message, database.number("SELECT parent FROM messages WHERE id = ?", {message}));
  }
  return lineage;
}

// A client sends back the reply that it got, which is no more new than the one that was said.
Status skip_delivered(Database& database, const std::string& sandbox, const NewTurn& turn,
                      Lineage& lineage) {
  ASSIGN(const Strings delivered, delivered_of(database, sandbox, lineage.parent.value_or(0)));
  const auto& messages = turn.request.messages;
  for (const std::string& message : delivered) {
    if (lineage.new_messages > 0 &&
        turn.normalize(message) == turn.normalize(*(messages.end() - lineage.new_messages))) {
      --lineage.new_messages;
    }
  }
  return done;
}

// The last `count` messages of the path that ends at `last`, oldest first.
Result<Strings> load_path(Database& database, MaybeNumber last, std::int64_t count) {
  std::vector<std::int64_t> bodies;
  TRY(database.query(
      "WITH RECURSIVE path (parent, body, depth) AS ("
      "  SELECT parent, body, 1 FROM messages WHERE id = ?1 AND ?2 > 0 UNION ALL"
      "  SELECT m.parent, m.body, depth + 1 FROM path JOIN messages m ON m.id = path.parent"
      "  WHERE depth < ?2) "
      "SELECT body FROM path ORDER BY depth DESC",
      {last, count}, [&](const Row& row) { bodies.push_back(row.number(0)); }));
  Strings messages;
  for (const std::int64_t body : bodies) {
    ASSIGN(std::string message, get_blob(database, body));
    messages.push_back(std::move(message));
  }
  return messages;
}

// Where a new turn goes, and the blobs that its own are likely to resemble.
struct Place {
  std::int64_t number = 0;
  std::int64_t thread = 0;
  MaybeNumber envelope;
  MaybeNumber details;
};

Result<Place> take_place(Database& database, const std::string& sandbox, MaybeNumber parent,
                         const TurnFacts& facts) {
  Place place;
  MaybeNumber thread;
  TRY(database.query(
      "SELECT envelope, details_blob, iif(number = ?2 AND conversation = ?3 "
      "AND (agent = ?4 OR conversation != ''), thread, NULL) FROM turns WHERE sandbox = ?1 "
      "AND number = coalesce(?2, (SELECT turns FROM histories WHERE sandbox = ?1))",
      {sandbox, parent, facts.conversation, facts.agent}, [&](const Row& row) {
        place.envelope = row.number(0);
        place.details = row.maybe_number(1);
        thread = row.maybe_number(2);
      }));
  TRY(
      database.query("UPDATE histories SET turns = turns + 1, threads = threads + (?2 IS NULL) "
                     "WHERE sandbox = ?1 RETURNING turns, threads",
                     {sandbox, thread}, [&](const Row& row) {
                       place.number = row.number(0);
                       place.thread = thread.value_or(row.number(1));
                     }));
  return place;
}

}  // namespace

Result<MaybeNumber> add_branch(Database& database, const std::string& sandbox,
                               const Strings& messages, const NewTurn& like) {
  ASSIGN(const std::int64_t history, history_of(database, sandbox));
  Node node;
  for (const std::string& message : messages) {
    ASSIGN(node, add_node(database, history, node, message, like));
  }
  return node.id;
}

Status set_delivered(Database& database, const std::string& sandbox, std::int64_t turn,
                     const Strings& messages) {
  TRY(database.execute("DELETE FROM deliveries WHERE sandbox = ? AND turn = ?", {sandbox, turn}));
  for (std::int64_t place = 0; place < std::ssize(messages); ++place) {
    const std::string message = without_secrets(database, sandbox, messages[place]);
    TRY(database.execute("INSERT INTO deliveries VALUES (?, ?, ?, ?)",
                         {sandbox, turn, place, message}));
  }
  return done;
}

Result<Strings> delivered_of(Database& database, const std::string& sandbox, std::int64_t turn) {
  Strings messages;
  TRY(database.query("SELECT message FROM deliveries WHERE sandbox = ? AND turn = ? ORDER BY place",
                     {sandbox, turn}, [&](const Row& row) { messages.push_back(row.text(0)); }));
  return messages;
}

Result<Strings> messages_up_to(Database& database, MaybeNumber last) {
  return load_path(database, last, whole_path);
}

Result<AddedTurn> add_turn(Database& database, const std::string& sandbox, const NewTurn& turn) {
  if (turn.reply.messages.empty()) return fail("the reply has no message");
  ASSIGN(const std::int64_t history, history_of(database, sandbox));
  ASSIGN(const Node request, add_request(database, history, turn));
  ASSIGN(Lineage lineage, find_lineage(database, request.id));
  if (turn.parent) lineage.parent = turn.parent;
  TRY(skip_delivered(database, sandbox, turn, lineage));
  Node reply = request;
  for (const std::string& message : turn.reply.messages) {
    ASSIGN(reply, add_node(database, history, reply, message, turn));
  }
  const TurnFacts& facts = turn.facts;
  ASSIGN(const Place place, take_place(database, sandbox, lineage.parent, facts));
  const std::string around = fmt::format("{}{}", turn.request.before, turn.request.after);
  ASSIGN(const std::int64_t envelope, put_blob(database, history, around, place.envelope));
  ASSIGN(const std::int64_t details,
         put_blob(database, history, turn.reply.details, place.details));

  const std::int64_t number = place.number;
  const Usage& usage = turn.reply.usage;
  TRY(database.execute(
      "INSERT INTO turns VALUES "
      "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '', ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?)",
      {sandbox,
       number,
       lineage.parent,
       facts.conversation,
       facts.dialect,
       facts.host,
       facts.model,
       facts.started_at,
       now_ms(),
       envelope,
       static_cast<std::int64_t>(turn.request.before.size()),
       request.id,
       lineage.new_messages,
       reply.id,
       turn.reply.stop_reason,
       usage.input,
       usage.output,
       usage.cache_read,
       usage.cache_write,
       static_cast<std::int64_t>(turn.reply.messages.size()),
       usage.reasoning,
       facts.agent,
       turn.reply.id,
       details,
       place.thread}));
  if (turn.searchable) {
    TRY(index_turn(database, sandbox, number, [&](std::string_view, std::string_view message) {
      return turn.searchable(message);
    }));
  }
  for (events::ToolResult& result :
       turn.results ? turn.results(request.fresh) : std::vector<events::ToolResult>()) {
    result.turn = number;
    TRY(append_event(database, sandbox, events::tool_result(result)));
  }
  TRY(append_event(database, sandbox,
                   events::llm_turn({.turn = number,
                                     .model = facts.model,
                                     .stop_reason = turn.reply.stop_reason,
                                     .input_tokens = usage.input,
                                     .output_tokens = usage.output,
                                     .hash = hex(reply.wire_hash),
                                     .envelope_hash = envelope_hash(
                                         sha256({around}), std::ssize(turn.request.before))})));
  return AddedTurn{number, reply.id.value_or(0), lineage.parent};
}

std::string RequestParts::joined() const {
  std::string body(before);
  for (const std::string_view& message : messages) {
    if (&message != messages.data()) body += ',';
    body += message;
  }
  return body.append(after);
}

Result<Opening> opening_of(Database& database, const std::string& sandbox) {
  Opening opening;
  MaybeNumber request;
  // Agents first make small requests of their own, such as for a title.
  TRY(database.query(
      "SELECT dialect, request FROM (SELECT * FROM turns WHERE sandbox = ? ORDER BY number LIMIT "
      "4) "
      "WHERE parent IS NULL "
      "ORDER BY input_tokens + cache_read_tokens + cache_write_tokens < 2000, number LIMIT 1",
      {sandbox}, [&](const Row& row) {
        opening.dialect = row.text(0);
        request = row.maybe_number(1);
      }));
  ASSIGN(opening.messages, load_path(database, request, 3));
  return opening;
}

Result<std::vector<Turn>> list_turns(Database& database, const std::string& sandbox,
                                     std::int64_t after, std::int64_t limit) {
  return list_thread(database, sandbox, 0, after, limit);
}

Result<std::vector<Turn>> list_thread(Database& database, const std::string& sandbox,
                                      std::int64_t thread, std::int64_t after, std::int64_t limit) {
  std::vector<Turn> turns;
  const auto read = [&](const Row& row) -> Status {
    Turn turn{row.number(0),
              row.maybe_number(1),
              {row.text(2), row.text(3), row.text(4), row.text(5), row.number(6), row.text(19)},
              row.number(7)};
    ASSIGN(turn.new_messages, load_path(database, row.maybe_number(8), row.number(9)));
    ASSIGN(Strings messages, load_path(database, row.number(10), row.number(17)));
    turn.reply = {
        std::move(messages),
        row.text(11),
        row.text(12),
        {row.number(13), row.number(14), row.number(15), row.number(16), 0, row.number(18)}};
    if (const MaybeNumber details = row.maybe_number(20)) {
      ASSIGN(turn.reply.details, get_blob(database, *details));
    }
    turn.thread = row.number(21);
    ASSIGN(turn.delivered, delivered_of(database, sandbox, turn.number));
    TRY(
        database.query("SELECT sum(cost), total(NOT priced), total(estimated) FROM charges "
                       "WHERE sandbox = ? AND turn = ?",
                       {sandbox, turn.number}, [&](const Row& sums) {
                         turn.cost = sums.maybe_number(0);
                         turn.priced = sums.number(1) == 0;
                         turn.estimated = sums.number(2) > 0;
                       }));
    turns.push_back(std::move(turn));
    return done;
  };
  Status outcome = done;
  TRY(database.query(
      "SELECT number, parent, conversation, dialect, host, model, started_at, ended_at, request, "
      "new_messages, reply, details, stop_reason, "
      "input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reply_messages, "
      "reasoning_tokens, agent, details_blob, thread FROM turns "
      "WHERE sandbox = ? AND number > ? AND ? IN (0, thread) ORDER BY number LIMIT ?",
      {sandbox, after, thread, limit}, [&](const Row& row) {
        if (outcome) outcome = read(row);
      }));
  if (!outcome) return outcome.error();
  return turns;
}

Result<std::string> request_of_turn(Database& database, const std::string& sandbox,
                                    std::int64_t number) {
  MaybeNumber envelope;
  MaybeNumber last;
  size_t split_at = 0;
  TRY(database.query(
      "SELECT envelope, request, messages_at FROM turns WHERE sandbox = ? AND number = ?",
      {sandbox, number}, [&](const Row& row) {
        envelope = row.number(0);
        last = row.maybe_number(1);
        split_at = static_cast<size_t>(row.number(2));
      }));
  if (!envelope) return fail(Fault::NotFound, "there is no turn {}", number);
  ASSIGN(const std::string around, get_blob(database, *envelope));
  ASSIGN(const Strings messages, load_path(database, last, whole_path));
  const std::string_view before = std::string_view(around).substr(0, split_at);
  return RequestParts{
      before, {messages.begin(), messages.end()}, std::string_view(around).substr(before.size())}
      .joined();
}

}  // namespace paddock::store
