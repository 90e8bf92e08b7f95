#pragma once

#include "config/daemon_config.h"
#include "policy/profile.h"
#include "store/charges.h"

namespace paddock::llmproxy {

std::int64_t cost_of(const policy::Price& price, const store::Usage& usage);

// What calls cost, by the prices of the moment at which it was made.
class Pricing {
 public:
  explicit Pricing(const config::DaemonConfig& config) : configured_(config.prices) {}

  // Adds the usage, at the model's price in the profile, the configuration or the list.
  void add(store::Charge& charge, const policy::Llm& llm, std::string_view model,
           const store::Usage& usage) const;
  bool has_price(const policy::Llm& llm, std::string_view model) const;
  // For the turns of a database from before there were charges.
  Status price_old_charges(store::Database& database) const;

 private:
  policy::Prices configured_;
};

}  // namespace paddock::llmproxy
