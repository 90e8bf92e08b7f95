#include "api/call.h"
#include "base/log.h"
#include "base/or_null.h"
#include "config/daemon_config.h"
#include "operations/amendments.h"
#include "store/charges.h"

namespace paddock::api {
namespace {

using boost::json::kind;

Reply describe(Call& call, const store::SandboxRecord& record, const policy::Llm& llm) {
  store::Store& store = call.facilities.store;
  const std::int64_t day = store::day_of(now_ms());
  CO_ASSIGN(const store::Account own,
            co_await store.call(store::sandbox_account, record.owner, record.id));
  CO_ASSIGN(const store::Account today,
            co_await store.call(store::daily_account, record.owner, day));
  const config::DailyCaps daily = call.facilities.config.daily_caps_of(record.owner);
  co_return json_response(JsonObject{{"name", record.name},
                                     {"turns", own.spent.turns},
                                     {"tokens", own.spent.tokens},
                                     {"cost_usd", own.spent.cost / store::nanos_per_dollar},
                                     {"max_turns", or_null(llm.max_turns)},
                                     {"max_total_tokens", or_null(llm.max_total_tokens)},
                                     {"max_cost_usd", or_null(llm.max_cost_usd)},
                                     {"calls_under_way", own.calls_under_way},
                                     {"today",
                                      {{"tokens", today.spent.tokens},
                                       {"cost_usd", today.spent.cost / store::nanos_per_dollar},
                                       {"max_daily_tokens", or_null(daily.tokens)},
                                       {"max_daily_cost_usd", or_null(daily.cost_usd)}}}});
}

Reply show_budget(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const policy::Llm llm, operations::budget_of(*entry));
  const store::SandboxRecord record = entry->record();
  co_return co_await describe(call, record, llm);
}

Reply change(Call& call) {
  const std::vector<Call::Field> fields{{"max_turns", kind::int64},
                                        {"max_total_tokens", kind::int64},
                                        {"max_cost_usd", kind::double_}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const policy::Llm llm,
            co_await operations::set_budget(call.facilities, entry, body.get_object()));
  const store::SandboxRecord record = entry->record();
  co_return co_await describe(call, record, llm);
}

}  // namespace

std::vector<Route> budget_routes() {
  return {{"GET", "/v1/sandboxes/*/budget", show_budget},
          {"POST", "/v1/sandboxes/*/budget", change}};
}

}  // namespace paddock::api
