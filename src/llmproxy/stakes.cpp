#include "llmproxy/stakes.h"

#include "base/log.h"

namespace paddock::llmproxy {
namespace {

// A refusal comes before a wait.
Ruling stricter_of(Admission own, Admission daily) {
  if (own > Admission::Wait || daily == Admission::Go) return {own};
  return {daily, true};
}

}  // namespace

Result<Stakes::Standings> Stakes::standings(store::Database& database, const Terms& terms) {
  ASSIGN(const store::Account sandbox,
         store::sandbox_account(database, terms.owner, terms.sandbox));
  ASSIGN(const store::Account today,
         store::daily_account(database, terms.owner, store::day_of(now_ms())));
  Standings both{{terms.own, sandbox.spent}, {terms.daily, today.spent}};
  std::map<std::int64_t, Stake>& stakes = by_owner_[terms.owner];
  std::map<std::int64_t, Stake> unsettled;
  for (const std::int64_t id : today.reservations)
    both.daily.under_way.push_back(unsettled[id] = stakes[id]);
  stakes = std::move(unsettled);
  for (const std::int64_t id : sandbox.reservations) both.own.under_way.push_back(stakes[id]);
  return both;
}

Result<Ruling> Stakes::place(store::Database& database, const Terms& terms,
                             const store::Charge& likely, const store::Amount& most) {
  const Stake stake{likely.amount(), most};
  ASSIGN(const Standings now, standings(database, terms));
  Ruling ruling = stricter_of(admission(now.own, stake), admission(now.daily, stake));
  if (ruling.admission != Admission::Go) return ruling;
  ASSIGN(ruling.reservation, store::reserve_charge(database, terms.sandbox, terms.owner, likely));
  by_owner_[terms.owner][ruling.reservation] = stake;
  return ruling;
}

Result<Ruling> Stakes::raise(store::Database& database, const Terms& terms,
                             std::int64_t reservation, const store::Charge& likely,
                             const store::Amount& used) {
  Stake& stake = by_owner_[terms.owner][reservation];
  stake.likely = likely.amount();
  stake.used = used;
  TRY(store::grow_reservation(database, reservation, likely));
  ASSIGN(const Standings now, standings(database, terms));
  return stricter_of(continuation(now.own), continuation(now.daily));
}

}  // namespace paddock::llmproxy
