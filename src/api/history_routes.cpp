#include "api/endpoints.h"
#include "api/operators.h"
#include "api/views.h"
#include "llmproxy/exchange.h"
#include "operations/forget.h"
#include "transfer/sync.h"

namespace paddock::api {
namespace {

std::string words_of(std::string_view dialect_name, std::string_view message) {
  const llmproxy::Dialect* dialect = llmproxy::dialect_named(dialect_name);
  return dialect != nullptr ? llmproxy::turn_in(*dialect).searchable(message) : "";
}

RawReply turns(Call& call, const contract::TurnsQuery& request) {
  constexpr std::int64_t page = 20;
  CO_ASSIGN(const auto record, co_await call.sandbox());

  CO_ASSIGN(const auto found,
            co_await call.facilities.store.call(store::list_thread, record.id, request.thread,
                                                request.after, page));
  const auto render = [&] {
    return json_response(contract::encode(contract::Turns{views_of(found)}));
  };
  co_return co_await call.facilities.workers.run(render);
}

RawReply turn_request(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  const std::int64_t number = parse_number(call.parameters[1]).value_or(0);
  CO_ASSIGN(std::string body,
            co_await call.facilities.store.call(store::request_of_turn, record.id, number));
  co_return http::make_response(200, "application/json", std::move(body));
}

Reply<contract::Threads> threads(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto found, co_await call.facilities.store.call(store::list_threads, record.id));
  co_return contract::Threads{
      .threads = views_of(found),
      .forgotten_turns = found.empty() ? record.turns : found.front().first_turn - 1};
}

Reply<contract::Forgotten> forget_history(Call& call) {
  CO_ASSIGN(const supervisor::EntryPtr entry, co_await call.entry());
  CO_ASSIGN(const std::int64_t count,
            co_await operations::forget(call.facilities, call.lifecycle.registry, entry));
  const Status synced = co_await call.backend.sync.flush(entry->record().id);
  if (!synced) {
    co_return fail(
        "the history of {0} is deleted here, but not yet in its synced copy: {1}; run `paddock "
        "forget {0}` again when the bucket can be reached",
        entry->record().name, synced.error().message);
  }
  co_return contract::Forgotten{count};
}

Reply<contract::Matches> search(Call& call, const contract::Search& request) {
  store::Search wanted{call.owner, "", request.words, request.after, 50};
  if (!call.parameters.empty()) {
    CO_ASSIGN(const auto record, co_await call.sandbox());
    wanted.sandbox = record.id;
  }
  const store::Searchable searchable = words_of;
  // A batch at a time, so that running agents' turns get in between.
  for (bool more = true; more;) {
    CO_ASSIGN(more, co_await call.facilities.store.call(store::index_waiting_turns, searchable));
  }
  store::Searching searching{wanted, {}};
  store::Searching* const progress = &searching;
  for (bool more = true; more;) {
    CO_ASSIGN(more, co_await call.facilities.store.call(store::search_some, progress, searchable));
  }
  co_return contract::Matches{views_of(searching.matches)};
}

Reply<contract::UsageReport> usage(Call& call, const contract::UsageQuery& request) {
  const bool is_operator = call.identity.is_operator;
  if (request.all && !is_operator)
    co_return fail(Fault::Denied, "only an operator of a service sees what all callers spend");
  CO_ASSIGN(const OwnedName named, owned_name(call, request.sandbox));
  const store::UsageQuery query{named.owner, named.name, request.by, request.since,
                                request.all || (is_operator && request.by == "caller")};
  CO_ASSIGN(const auto found, co_await call.facilities.store.call(store::sum_usage, query));
  contract::UsageReport report;
  for (const store::UsageRow& row : found) report.usage.push_back(view(row, query.by));
  co_return report;
}

}  // namespace

Endpoints history_routes() {
  return {serve(routes::list_turns, turns),      serve(routes::get_turn_request, turn_request),
          serve(routes::list_threads, threads),  serve(routes::forget_turns, forget_history),
          serve(routes::search_sandbox, search), serve(routes::search, search),
          serve(routes::get_usage, usage)};
}

}  // namespace paddock::api
