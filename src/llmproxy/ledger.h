#pragma once

#include <atomic>
#include <variant>

#include "base/histogram.h"
#include "config/daemon_config.h"
#include "llmproxy/denial.h"
#include "llmproxy/price_book.h"
#include "llmproxy/pricing.h"
#include "llmproxy/stakes.h"
#include "store/timeline.h"

namespace paddock::llmproxy {

// Who pays for a call.
struct Payer {
  std::string sandbox;
  std::string name;  // empty where its user cannot raise the budget
  std::string owner;
  bool is_replay = false;  // its calls reach no provider, and cost nothing
  std::string grant;       // in a service, the profile that its owner must still have
};

// Why a call is still waiting.
struct Delay {
  std::string cap;  // "budget" or "daily-cap"
  std::string notice;
};

// The number is a reservation, which must be settled.
using Answer = std::variant<std::int64_t, Denial, Delay>;

// Admits the model calls of all sandboxes against their budgets and their callers' daily caps.
class Ledger {
 public:
  // The configuration may be replaced whenever a task is suspended.
  Ledger(Loop& loop, store::Store& store, const config::DaemonConfig& config)
      : loop_(loop), store_(store), config_(config) {}

  // Charges what an earlier daemon left reserved. Call it before any other. If it fails, reserve()
  // tries again, and refuses every call until that succeeds.
  Status open(store::Database& database);

  PriceBook& prices() { return prices_; }
  Pricing pricing() const { return {config_.prices, prices_.changed_list()}; }

  // Reserves what is `likely`, waiting up to `patience` while only other calls are in its way.
  // `llm` is read afresh at each try.
  Task<Answer> reserve(Payer payer, const policy::Llm& llm, store::Charge likely,
                       store::Amount most, Cancellation& abandoned, Duration patience);
  // For a stream that has outgrown its reservation. With a denial, it must be cut off.
  Task<std::optional<Denial>> grow(Payer payer, const policy::Llm& llm, std::int64_t reservation,
                                   store::Charge likely, store::Amount used);
  // For a call that made no turn. With no charge, it cost nothing.
  Task<> settle(std::string sandbox, std::int64_t reservation, std::optional<store::Charge> charge);
  // Lets waiting calls try again.
  void wake();

  Histogram call_times;  // of the calls that a provider has answered

 private:
  std::optional<Denial> check_grant(const Payer& payer) const;
  Terms terms_for(const Payer& payer, const policy::Llm& llm) const;
  Task<> settle_later(std::int64_t reservation, std::optional<store::Charge> charge);

  Loop& loop_;
  store::Store& store_;
  const config::DaemonConfig& config_;
  Stakes stakes_;
  PriceBook prices_{config_};
  Signal changed_;
  std::uint64_t changes_ = 0;
  std::atomic<bool> opened_ = false;
};

}  // namespace paddock::llmproxy
