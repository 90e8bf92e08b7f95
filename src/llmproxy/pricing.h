#pragma once

#include "llmproxy/dialect.h"
#include "policy/price_list.h"
#include "policy/profile.h"
#include "store/charges.h"

namespace paddock::llmproxy {

// `factor` is the tier's. It applies to tokens, and not to searches.
std::int64_t cost_of(const policy::Price& price, const store::Usage& usage, double factor = 1);

// What a call's price depends on, beside its model.
struct PriceTerms {
  const policy::Prices& own;  // the profile's
  std::string_view host;
  std::string_view tier;  // as tier_named() gives it
};

// What calls cost, by the prices of the moment at which it was made.
class Pricing {
 public:
  // A null list stands for the shipped one.
  Pricing(policy::Prices configured, std::shared_ptr<const policy::PriceList> list)
      : configured_(std::move(configured)), list_(std::move(list)) {}

  // Adds the usage, at the model's price in the profile, the configuration or the list. Where the
  // model or its tier has none, the cost is a guess, and the charge is no longer `priced`.
  void add(store::Charge& charge, const PriceTerms& terms, std::string_view model,
           const store::Usage& usage) const;
  // Gives the charge the model, the usage and the cost that the reply tells of. The reply's tier
  // goes before that of `terms`.
  void add(store::Charge& charge, PriceTerms terms, const ModelRequest& request,
           const store::Reply& reply) const;
  // For the turns of a database from before there were charges.
  Status price_old_charges(store::Database& database) const;

 private:
  const policy::PriceList& list() const;
  const policy::Price* given_price(const PriceTerms& terms, std::string_view model) const;
  const policy::Price* known_price(const PriceTerms& terms, std::string_view model) const;
  const std::string& model_that_ran(const PriceTerms& terms, const ModelRequest& request,
                                    const store::Reply& reply) const;

  policy::Prices configured_;
  std::shared_ptr<const policy::PriceList> list_;
};

}  // namespace paddock::llmproxy
