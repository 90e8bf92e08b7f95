#include "llmproxy/conversation_routes.h"

#include <algorithm>
#include <deque>

#include "http/json_reply.h"
#include "llmproxy/compaction.h"

namespace paddock::llmproxy {
namespace {

Error no_such_conversation() {
  return fail(Fault::NotFound, "this sandbox has no such conversation");
}

// The calls at the conversation's end that have no result yet.
JsonArray pending_calls(const Dialect& dialect, const Strings& messages) {
  std::deque<Json> calls;
  for (auto message = messages.rbegin(); message != messages.rend(); ++message) {
    const JsonArray parts = dialect.transcribe(*message);
    const auto is_the_clients = [](const Json& part) {
      return text_of(part, "role") != "assistant";
    };
    if (std::any_of(parts.begin(), parts.end(), is_the_clients)) break;
    JsonArray own;
    for (const Json& part : parts) {
      if (text_of(part, "kind") != "tool_call" || flag_of(part, "hosted")) continue;
      own.push_back(JsonObject{{"id", text_of(part, "id")},
                               {"name", text_of(part, "name")},
                               {"arguments", text_of(part, "text")}});
    }
    calls.insert(calls.begin(), own.begin(), own.end());
  }
  JsonArray ordered(calls.begin(), calls.end());
  return ordered;
}

Status start_branch(store::Database& database, const std::string& sandbox, const std::string& name,
                    const Compaction& compaction) {
  ASSIGN(const store::Conversation old, store::load_conversation(database, sandbox, name));
  const Dialect* dialect = dialect_named(old.dialect);
  if (dialect == nullptr) return no_such_conversation();
  if (compaction.parent.value_or(old.head) != old.head) {
    return fail(Fault::Conflict, "the conversation {} stands at turn {}", name, old.head);
  }
  Strings messages = compaction.messages;
  messages.insert(messages.end(),
                  old.messages.end() - std::min<std::int64_t>(compaction.keep, old.messages.size()),
                  old.messages.end());
  if (messages.size() > max_messages || join(messages, ",").size() > max_request_bytes) {
    return fail(Fault::TooLarge, "a conversation has at most {} and {} messages",
                format_size(max_request_bytes), max_messages);
  }
  return database.transaction(store::Durability::PowerLoss, [&] {
    return store::restart_conversation(database, sandbox, name, messages, turn_in(*dialect));
  });
}

}  // namespace

Task<http::Response> ConversationRoutes::handle(http::Request request) {
  auto text = co_await answer(request);
  http::Allowance::Share held(context_.memory);
  if (const Status counted = held.add(text ? text->size() : 0); !counted) text = counted.error();
  if (!text) {
    const Error& error = text.error();
    co_return http::json_reply(error.kind == Fault::Denied ? 503 : http::status_for(error.kind),
                               JsonObject{{"error", {{"message", printable(error.message)}}}});
  }
  http::Response response = http::make_response(200, "application/json", "");
  response.body = http::held_body(std::move(*text) + "\n", std::move(held));
  co_return response;
}

Task<Result<std::string>> ConversationRoutes::answer(http::Request& request) {
  const Strings parts = split(request.path(), "/");
  const bool reads = request.method == "GET" && parts.size() <= 2;
  const bool compacts = request.method == "POST" && parts.size() == 3 && parts[2] == "compact";
  if (parts.empty() || parts[0] != "conversations" || !(reads || compacts)) {
    co_return fail(
        Fault::NotFound,
        "Paddock answers GET /conversations[/NAME] and POST /conversations/NAME/compact here");
  }
  if (parts.size() == 1) co_return co_await list();
  const std::string name = percent_decode(parts[1]);
  if (!is_conversation_name(name))
    co_return fail(Fault::Invalid, "that is not a conversation's name");
  if (compacts) CO_TRY(co_await compact(name, request));
  CO_ASSIGN(const Cleanup turn, co_await context_.whole_conversations.enter(*request.abandoned));
  co_return co_await show(name, request.query("turn"));
}

Task<Result<std::string>> ConversationRoutes::list() {
  CO_ASSIGN(const auto all, co_await context_.timeline.store().call(store::list_conversations,
                                                                    context_.payer.sandbox));
  JsonArray shown;
  for (const store::Conversation& each : all) {
    shown.push_back(
        JsonObject{{"name", each.name}, {"turn", each.head}, {"dialect", each.dialect}});
  }
  co_return to_text(JsonObject{{"conversations", std::move(shown)}});
}

Task<Result<std::string>> ConversationRoutes::show(std::string name, std::string turn) {
  store::Store& store = context_.timeline.store();
  store::Conversation found;
  if (turn.empty()) {
    CO_ASSIGN(found, co_await store.call(store::load_conversation, context_.payer.sandbox, name));
  } else {
    const std::int64_t number = parse_number(turn).value_or(0);
    CO_ASSIGN(found,
              co_await store.call(store::conversation_at, context_.payer.sandbox, name, number));
  }
  const Dialect* dialect = dialect_named(found.dialect);
  if (dialect == nullptr) co_return no_such_conversation();
  const auto render = [&] {
    return fmt::format(
        R"({{"name":"{}","turn":{},"messages":[{}],"dialect":"{}","pending_tool_calls":{}}})", name,
        found.head, join(found.messages, ","), found.dialect,
        to_text(pending_calls(*dialect, found.messages)));
  };
  co_return co_await context_.workers.run(render);
}

Task<Status> ConversationRoutes::compact(std::string name, http::Request& request) {
  http::Allowance::Share held(context_.memory);
  CO_ASSIGN(std::string body,
            co_await http::hold_whole(request.body.get(), max_request_bytes, held));
  if (context_.screen != nullptr) co_await context_.screen->clean(body, true);
  CO_ASSIGN(const Cleanup turn, co_await context_.whole_conversations.enter(*request.abandoned));
  const auto read = [&] { return read_compaction(body); };
  CO_ASSIGN(const Compaction compaction, co_await context_.workers.run(read));
  const auto claimed =
      co_await claims_.take("the conversation " + name, "", false, *request.abandoned);
  if (!claimed)
    co_return fail(Fault::Conflict, "another request of the conversation {} is under way", name);
  co_return co_await context_.timeline.store().call(start_branch, context_.payer.sandbox, name,
                                                    compaction);
}

}  // namespace paddock::llmproxy
