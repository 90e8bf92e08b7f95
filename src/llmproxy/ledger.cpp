#include "llmproxy/ledger.h"

#include "base/log.h"
#include "contract/events/model.h"
#include "store/replies.h"

namespace paddock::llmproxy {
namespace {

struct ReserveOutcome {
  Admission admission = Admission::Go;
  bool daily = false;  // whose answer it is
  std::int64_t reservation = 0;
};

Result<ReserveOutcome> try_to_reserve(store::Database& database, const Payer& payer,
                                      const Caps& own, const Caps& daily,
                                      const store::Charge& most) {
  ASSIGN(const store::Account sandbox,
         store::sandbox_account(database, payer.owner, payer.sandbox));
  ASSIGN(const store::Account today,
         store::daily_account(database, payer.owner, store::day_of(now_ms())));
  const Admission by_own = admission(own, sandbox, most.amount());
  const Admission by_daily = admission(daily, today, most.amount());
  if (by_own > Admission::Wait) return ReserveOutcome{by_own};
  if (by_daily != Admission::Go) return ReserveOutcome{by_daily, true};
  if (by_own != Admission::Go) return ReserveOutcome{by_own};
  ASSIGN(const std::int64_t id, store::reserve_charge(database, payer.sandbox, payer.owner, most));
  return ReserveOutcome{Admission::Go, false, id};
}

Status close_charge(store::Database& database, std::int64_t reservation,
                    const std::optional<store::Charge>& charge) {
  return database.transaction(store::Durability::ProcessCrash, [&] {
    return charge ? store::settle_charge(database, reservation, *charge, std::nullopt)
                  : store::release_charge(database, reservation);
  });
}

Denial spent(const ReserveOutcome& outcome, const Payer& payer, const Caps& caps) {
  const bool turns = outcome.admission == Admission::TurnsSpent;
  const bool cost = outcome.admission == Admission::CostSpent;
  const std::string amount =
      cost ? fmt::format("${}", caps.cost.value_or(0) / store::nanos_per_dollar)
           : fmt::format("{} {}", (turns ? caps.turns : caps.tokens).value_or(0),
                         turns ? (caps.turns == 1 ? "turn" : "turns") : "tokens");
  if (outcome.daily) {
    return {402, "daily-cap",
            fmt::format("the daily cap of {} is spent until midnight UTC", amount),
            fmt::format("raise {} in the daemon's configuration, and reload it",
                        cost ? "max_daily_cost_usd" : "max_daily_tokens")};
  }
  const char* flag = turns ? "--max-turns N" : (cost ? "--max-cost USD" : "--max-tokens N");
  return {402, "budget", fmt::format("this sandbox's budget of {} is spent", amount),
          payer.name.empty() ? "ask the operator to raise it in the profile"
                             : fmt::format("paddock budget {} {}", payer.name, flag)};
}

// A second opening would take this daemon's own reservations for those of one that crashed.
Status open_once(store::Database& database, const Pricing& pricing, std::atomic<bool>* opened) {
  if (*opened) return done;
  TRY(database.transaction(store::Durability::ProcessCrash, [&]() -> Status {
    TRY(store::charge_crashed_calls(database));
    TRY(store::mark_unsent_replies_lost(database));
    return pricing.price_old_charges(database);
  }));
  *opened = true;
  return done;
}

}  // namespace

Status Ledger::open(store::Database& database) {
  return open_once(database, pricing(), &opened_);
}

Task<std::variant<std::int64_t, Denial>> Ledger::reserve(Payer payer, const policy::Llm& llm,
                                                         store::Charge most,
                                                         Cancellation& abandoned) {
  if (!opened_) {
    const Pricing prices = pricing();
    const Status opened = co_await store_.call(open_once, prices, &opened_);
    if (!opened)
      co_return Denial{503, "unrecorded",
                       "cannot count earlier spending: " + opened.error().message};
  }
  const Cleanup watch = abandoned.on_cancel([this] { wake(); });
  while (!abandoned.cancelled()) {
    const std::uint64_t seen = changes_;
    const config::DailyCaps allowed = config_.daily_caps_of(payer.owner);
    Caps own{llm.max_turns, llm.max_total_tokens, to_nanos(llm.max_cost_usd)};
    Caps daily{std::nullopt, allowed.tokens, to_nanos(allowed.cost_usd)};
    if (payer.is_replay) own = daily = Caps();
    const auto outcome = co_await store_.call(try_to_reserve, payer, own, daily, most);
    if (!outcome)
      co_return Denial{503, "unrecorded", "cannot reserve its cost: " + outcome.error().message};
    if (outcome->admission == Admission::Go) co_return outcome->reservation;
    if (outcome->admission != Admission::Wait)
      co_return spent(*outcome, payer, outcome->daily ? daily : own);
    if (seen == changes_) co_await changed_.wait();
  }
  co_return Denial{408, "abandoned", "the client went away while the call waited for its budget"};
}

Task<> Ledger::settle(std::string sandbox, std::int64_t reservation,
                      std::optional<store::Charge> charge) {
  const Status closed = co_await store_.call(close_charge, reservation, charge);
  if (!closed) loop_.spawn(settle_later(reservation, charge));
  wake();
  if (!charge) co_return;
  const store::Timeline timeline(store_, sandbox);
  const events::Entry event =
      events::llm_charged({.charge = charge->kind,
                           .model = charge->model,
                           .tokens = charge->usage.tokens(),
                           .cost_usd = charge->cost / store::nanos_per_dollar});
  co_await store::record_quietly(timeline, event);
}

// Until the disk takes it, the reservation stands and holds other calls up.
Task<> Ledger::settle_later(std::int64_t reservation, std::optional<store::Charge> charge) {
  for (Status closed = Error(); !closed;) {
    co_await sleep_for(2s);
    closed = co_await store_.call(close_charge, reservation, charge);
  }
  wake();
}

void Ledger::wake() {
  ++changes_;
  changed_.notify();
}

}  // namespace paddock::llmproxy
