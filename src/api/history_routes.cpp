#include "api/call.h"
#include "api/views.h"
#include "llmproxy/exchange.h"
#include "store/retention.h"

namespace paddock::api {
namespace {

std::string words_of(std::string_view dialect_name, std::string_view message) {
  const llmproxy::Dialect* dialect = llmproxy::dialect_named(dialect_name);
  return dialect != nullptr ? llmproxy::turn_in(*dialect).searchable(message) : "";
}

Reply turns(Call& call) {
  constexpr std::int64_t page = 20;
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const std::int64_t after, call.number("after", 0));
  CO_ASSIGN(const std::int64_t thread, call.number("thread", 0));
  CO_ASSIGN(const auto found, co_await call.facilities.store.call(store::list_thread, record.id,
                                                                  thread, after, page));
  const auto render = [&] { return json_response(list_view("turns", found)); };
  co_return co_await call.facilities.workers.run(render);
}

Reply turn_request(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  const std::int64_t number = parse_number(call.parameters[1]).value_or(0);
  CO_ASSIGN(std::string body,
            co_await call.facilities.store.call(store::request_of_turn, record.id, number));
  co_return http::make_response(200, "application/json", std::move(body));
}

Reply threads(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto found, co_await call.facilities.store.call(store::list_threads, record.id));
  JsonObject reply = list_view("threads", found);
  reply["forgotten_turns"] = found.empty() ? record.turns : found.front().first_turn - 1;
  co_return json_response(reply);
}

Reply forget_history(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const std::int64_t count,
            co_await call.facilities.store.call(store::forget_history, record.id));
  co_return json_response(JsonObject{{"turns", count}});
}

Reply search(Call& call) {
  store::Search wanted{call.owner, "", call.request.query("words"), 0, 50};
  CO_ASSIGN(wanted.after, call.number("after", 0));
  if (!call.parameters.empty()) {
    CO_ASSIGN(const auto record, co_await call.sandbox());
    wanted.sandbox = record.id;
  }
  const store::Searchable searchable = words_of;
  // A batch at a time, so that running agents' turns get in between.
  for (bool more = true; more;) {
    CO_ASSIGN(more, co_await call.facilities.store.call(store::index_old_turns, searchable));
  }
  CO_ASSIGN(const auto found,
            co_await call.facilities.store.call(store::search_history, wanted, searchable));
  co_return json_response(list_view("matches", found));
}

Reply usage(Call& call) {
  store::UsageQuery query{call.owner, call.request.query("sandbox"), call.request.query("by")};
  if (query.by.empty()) query.by = "sandbox";
  CO_ASSIGN(query.since, call.number("since", 0));
  CO_ASSIGN(const auto found, co_await call.facilities.store.call(store::sum_usage, query));
  JsonArray rows;
  for (const store::UsageRow& row : found) rows.push_back(view(row, query.by));
  co_return json_response(JsonObject{{"usage", std::move(rows)}});
}

}  // namespace

std::vector<Route> history_routes() {
  return {{"GET", "/v1/sandboxes/*/turns", turns},
          {"GET", "/v1/sandboxes/*/turns/*/request", turn_request},
          {"GET", "/v1/sandboxes/*/threads", threads},
          {"DELETE", "/v1/sandboxes/*/turns", forget_history},
          {"GET", "/v1/sandboxes/*/search", search},
          {"GET", "/v1/search", search},
          {"GET", "/v1/usage", usage}};
}

}  // namespace paddock::api
