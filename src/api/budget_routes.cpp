#include "api/endpoints.h"
#include "api/views.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "operations/amendments.h"
#include "store/charges.h"

namespace paddock::api {
namespace {

Reply<contract::Budget> describe(Call& call, const store::SandboxRecord& record,
                                 const policy::Llm& llm) {
  store::Store& store = call.facilities.store;
  const std::int64_t day = store::day_of(now_ms());
  CO_ASSIGN(const store::Account own,
            co_await store.call(store::sandbox_account, record.owner, record.id));
  CO_ASSIGN(const store::Account today,
            co_await store.call(store::daily_account, record.owner, day));
  CO_ASSIGN(const store::Unpriced own_guesses,
            co_await store.call(store::unpriced_since, record.owner, record.id, std::int64_t{0}));
  const std::string any_sandbox;
  const std::int64_t midnight = day * Duration(24h).count();
  CO_ASSIGN(const store::Unpriced todays_guesses,
            co_await store.call(store::unpriced_since, record.owner, any_sandbox, midnight));
  const config::DailyCaps daily = call.facilities.config.daily_caps_of(record.owner);
  contract::Budget budget{{llm.max_turns, llm.max_total_tokens, llm.max_cost_usd}};
  budget.name = record.name;
  budget.turns = own.spent.turns;
  budget.tokens = own.spent.tokens;
  budget.cost_usd = dollars(own.spent.cost);
  budget.calls_under_way = std::ssize(own.reservations);
  budget.today = {.tokens = today.spent.tokens,
                  .cost_usd = dollars(today.spent.cost),
                  .max_daily_tokens = daily.tokens,
                  .max_daily_cost_usd = daily.cost_usd,
                  .unpriced = view(todays_guesses)};
  budget.unpriced = view(own_guesses);
  co_return budget;
}

Reply<contract::Budget> show_budget(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const policy::Llm llm, operations::budget_of(*entry));
  const store::SandboxRecord record = entry->record();
  co_return co_await describe(call, record, llm);
}

Reply<contract::Budget> change(Call& call, const contract::Caps& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const policy::Llm llm,
            co_await operations::set_budget(call.facilities, entry, request));
  const store::SandboxRecord record = entry->record();
  co_return co_await describe(call, record, llm);
}

}  // namespace

Endpoints budget_routes() {
  return {serve(routes::get_budget, show_budget), serve(routes::set_budget, change)};
}

}  // namespace paddock::api
