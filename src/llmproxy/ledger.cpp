#include "llmproxy/ledger.h"

#include "base/log.h"
#include "contract/events/model.h"
#include "store/replies.h"

namespace paddock::llmproxy {
namespace {

Result<Ruling> place_stake(store::Database& database, Stakes* stakes, const Terms& terms,
                           const store::Charge& likely, const store::Amount& most) {
  return stakes->place(database, terms, likely, most);
}

Result<Ruling> raise_stake(store::Database& database, Stakes* stakes, const Terms& terms,
                           std::int64_t reservation, const store::Charge& likely,
                           const store::Amount& used) {
  return stakes->raise(database, terms, reservation, likely, used);
}

Status close_charge(store::Database& database, std::int64_t reservation,
                    const std::optional<store::Charge>& charge) {
  return database.transaction(store::Durability::ProcessCrash, [&] {
    return charge ? store::settle_charge(database, reservation, *charge, std::nullopt)
                  : store::release_charge(database, reservation);
  });
}

Denial spent(const Ruling& ruling, const Payer& payer, const Terms& terms) {
  const Caps& caps = ruling.daily ? terms.daily : terms.own;
  const bool turns = ruling.admission == Admission::TurnsSpent;
  const bool cost = ruling.admission == Admission::CostSpent;
  const std::string amount =
      cost ? fmt::format("${}", caps.cost.value_or(0) / store::nanos_per_dollar)
           : fmt::format("{} {}", (turns ? caps.turns : caps.tokens).value_or(0),
                         turns ? (caps.turns == 1 ? "turn" : "turns") : "tokens");
  if (ruling.daily) {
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

Delay delay_for(const Ruling& ruling, const Payer& payer) {
  std::string notice =
      fmt::format("a model call waits for others, since {} has no room for them all",
                  ruling.daily ? "the daily cap" : "the budget");
  if (!ruling.daily && !payer.name.empty())
    notice += fmt::format("; `paddock budget {}` shows and raises it", payer.name);
  return {ruling.daily ? "daily-cap" : "budget", std::move(notice)};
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

std::optional<Denial> Ledger::check_grant(const Payer& payer) const {
  if (!config_.is_service() || payer.grant.empty() || config_.granted(payer.owner, payer.grant))
    return std::nullopt;
  return Denial{403, "not-granted",
                fmt::format("the profile {} is no longer granted to {}", payer.grant, payer.owner),
                "ask the operator"};
}

Terms Ledger::terms_for(const Payer& payer, const policy::Llm& llm) const {
  if (payer.is_replay) return {payer.sandbox, payer.owner};
  const config::DailyCaps allowed = config_.daily_caps_of(payer.owner);
  return {payer.sandbox,
          payer.owner,
          {llm.max_turns, llm.max_total_tokens, to_nanos(llm.max_cost_usd)},
          {std::nullopt, allowed.tokens, to_nanos(allowed.cost_usd)}};
}

Task<Answer> Ledger::reserve(Payer payer, const policy::Llm& llm, store::Charge likely,
                             store::Amount most, Cancellation& abandoned, Duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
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
    const Terms terms = terms_for(payer, llm);
    const Result<Ruling> ruling = co_await store_.call(place_stake, &stakes_, terms, likely, most);
    if (!ruling)
      co_return Denial{503, "unrecorded", "cannot reserve its cost: " + ruling.error().message};
    // After the wait for the store, since a reload may have come during it.
    if (std::optional<Denial> denial = check_grant(payer)) {
      const std::optional<store::Charge> nothing;
      if (ruling->admission == Admission::Go)
        co_await settle(payer.sandbox, ruling->reservation, nothing);
      co_return std::move(*denial);
    }
    if (ruling->admission == Admission::Go) co_return ruling->reservation;
    if (ruling->admission != Admission::Wait) co_return spent(*ruling, payer, terms);
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    if (left <= Duration::zero()) co_return delay_for(*ruling, payer);
    if (seen == changes_) co_await changed_.wait(left);
  }
  co_return Denial{408, "abandoned", "the client went away while the call waited for its budget"};
}

Task<std::optional<Denial>> Ledger::grow(Payer payer, const policy::Llm& llm,
                                         std::int64_t reservation, store::Charge likely,
                                         store::Amount used) {
  if (std::optional<Denial> denial = check_grant(payer)) co_return denial;
  const Terms terms = terms_for(payer, llm);
  const Result<Ruling> ruling =
      co_await store_.call(raise_stake, &stakes_, terms, reservation, likely, used);
  if (!ruling)
    co_return Denial{503, "unrecorded", "cannot reserve its cost: " + ruling.error().message};
  if (ruling->admission == Admission::Go) co_return std::nullopt;
  co_return spent(*ruling, payer, terms);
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
