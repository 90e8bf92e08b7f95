#include "store/conversations.h"

#include "contract/events/model.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

// The query gives a name, a dialect, a turn, a message and a stop reason.
Result<Conversation> load(Database& database, const std::string& sandbox, const char* sql,
                          Values values) {
  Conversation conversation;
  MaybeNumber last;
  TRY(database.query(sql, values, [&](const Row& row) {
    conversation = {row.text(0), row.text(1), row.number(2), {}, row.text(4)};
    last = row.maybe_number(3);
  }));
  // It goes on from the reply as the agent got it, unless it has been compacted since.
  Strings delivered;
  TRY(database.query(
      "SELECT message, request FROM turns JOIN deliveries USING (sandbox) "
      "WHERE sandbox = ? AND number = ? AND turn = number AND reply = ? ORDER BY place",
      {sandbox, conversation.head, last}, [&](const Row& row) {
        delivered.push_back(row.text(0));
        last = row.maybe_number(1);
      }));
  ASSIGN(conversation.messages, messages_up_to(database, last));
  conversation.messages.insert(conversation.messages.end(), delivered.begin(), delivered.end());
  return conversation;
}

}  // namespace

Result<Conversation> load_conversation(Database& database, const std::string& sandbox,
                                       const std::string& name) {
  return load(
      database, sandbox,
      "SELECT name, dialect, turn, message, '' FROM conversations WHERE sandbox = ? AND name = ?",
      {sandbox, name});
}

Result<Conversation> conversation_at(Database& database, const std::string& sandbox,
                                     const std::string& name, std::int64_t turn) {
  return load(database, sandbox,
              "SELECT conversation, dialect, number, reply, stop_reason FROM turns "
              "WHERE sandbox = ? AND conversation = ? AND number = ?",
              {sandbox, name, turn});
}

Result<Conversation> conversation_of_response(Database& database, const std::string& sandbox,
                                              const std::string& id) {
  return load(database, sandbox,
              "SELECT conversation, dialect, number, reply, stop_reason FROM turns "
              "WHERE sandbox = ? AND response_id = ? ORDER BY +number DESC LIMIT 1",
              {sandbox, id});
}

Result<std::vector<Conversation>> list_conversations(Database& database,
                                                     const std::string& sandbox) {
  std::vector<Conversation> all;
  TRY(database.query(
      "SELECT name, dialect, turn FROM conversations WHERE sandbox = ? ORDER BY name", {sandbox},
      [&](const Row& row) { all.push_back({row.text(0), row.text(1), row.number(2)}); }));
  return all;
}

Status move_conversation(Database& database, const std::string& sandbox, const TurnFacts& facts,
                         const AddedTurn& turn) {
  return database.execute(
      "INSERT OR REPLACE INTO conversations VALUES (?, ?, ?, ?, ?)",
      {sandbox, facts.conversation, facts.dialect, turn.number, turn.last_message});
}

Status restart_conversation(Database& database, const std::string& sandbox, const std::string& name,
                            const Strings& messages, const NewTurn& like) {
  ASSIGN(const MaybeNumber last, add_branch(database, sandbox, messages, like));
  ASSIGN(const MaybeNumber turn,
         database.number(
             "UPDATE conversations SET message = ? WHERE sandbox = ? AND name = ? RETURNING turn",
             {last, sandbox, name}));
  if (!turn) return fail(Fault::NotFound, "this sandbox has no such conversation");
  return append_event(database, sandbox,
                      events::llm_compacted(
                          {.conversation = name, .turn = *turn, .messages = std::ssize(messages)}));
}

}  // namespace paddock::store
