#include "llmproxy/pricing.h"

#include <algorithm>
#include <cmath>

#include "policy/model_names.h"

namespace paddock::llmproxy {
namespace {

// A million dollars, so that no sum of a server's claims can overflow.
constexpr double max_cost = 1e15;

std::int64_t bounded_cost(double nanos) {
  return std::llround(std::clamp(nanos, 0.0, max_cost));
}

const policy::Price& no_charge() {
  static const policy::Price price{.web_search = 0};
  return price;
}

bool is_local(std::string_view host) {
  return host == "localhost" || host == "127.0.0.1";
}

// Whether it is a version in a listed family whose models only their maker can run.
bool is_of_closed_family(const policy::PriceList& list, std::string_view model) {
  const policy::Lineage lineage = policy::lineage_of(model);
  const std::string stem = lineage.family.substr(0, lineage.family.find('-'));
  bool has_relative = false;
  for (auto at = list.listings().lower_bound(stem);
       at != list.listings().end() && at->first.starts_with(stem); ++at) {
    if (policy::lineage_of(at->first).family != lineage.family) continue;
    if (at->second.open_weights) return false;
    has_relative = true;
  }
  return has_relative;
}

std::optional<double> known_factor(const policy::Price& price, std::string_view tier) {
  if (const auto found = price.tiers.find(std::string(tier)); found != price.tiers.end())
    return found->second;
  if (tier.empty() || tier == "standard" || price.rates == policy::Rates()) return 1;
  return std::nullopt;
}

// The most that any model's tier of that name is known to cost, and for a new name, any tier.
double guessed_factor(std::string_view tier) {
  if (tier == "flex" || tier == "batch" || tier == "on_demand_offpeak") return 1;
  return tier == "fast" ? 2.5 : 6;
}

}  // namespace

std::int64_t cost_of(const policy::Price& price, const store::Usage& usage, double factor) {
  policy::Rates rates = price.rates;
  for (const policy::LongRates& step : price.long_rates) {
    if (usage.input + usage.cache_read + usage.cache_write > step.above) rates = step.rates;
  }
  const std::int64_t for_an_hour = std::min(usage.cache_write_1h, usage.cache_write);
  const double millionths = (rates.input * usage.input) + (rates.output * usage.output) +
                            (rates.cache_read * usage.cache_read) +
                            (rates.cache_write * (usage.cache_write - for_an_hour)) +
                            (rates.cache_write_1h * for_an_hour);
  return bounded_cost(((millionths * factor) + (price.web_search * 1e6 * usage.web_searches)) *
                      1000);
}

const policy::PriceList& Pricing::list() const {
  return list_ ? *list_ : policy::PriceList::shipped();
}

const policy::Price* Pricing::given_price(const PriceTerms& terms, std::string_view model) const {
  const std::string day = policy::today();
  const policy::Price* own = policy::find_price(terms.own, model, day);
  return own != nullptr ? own : policy::find_price(configured_, model, day);
}

const policy::Price* Pricing::known_price(const PriceTerms& terms, std::string_view model) const {
  if (const policy::Price* given = given_price(terms, model)) return given;
  if (policy::is_served_free(model)) return &no_charge();
  const policy::Listing* listed = list().find(model);
  // A model that only its maker can run is not served by a local port, but relayed, and billed.
  if (is_local(terms.host) &&
      (listed != nullptr ? listed->open_weights : !is_of_closed_family(list(), model))) {
    return &no_charge();
  }
  return listed != nullptr ? &listed->on(policy::today()) : nullptr;
}

const std::string& Pricing::model_that_ran(const PriceTerms& terms, const ModelRequest& request,
                                           const store::Reply& reply) const {
  const policy::Price* asked = known_price(terms, request.model);
  const policy::Price* named = known_price(terms, reply.model);
  if (reply.model.empty()) return request.model;
  // An alias or a list of fallbacks leaves it to the reply to say which model ran.
  if (contains(request.other_models, reply.model) || (asked == nullptr && named != nullptr))
    return reply.model;
  if (asked == named || given_price(terms, request.model) != nullptr ||
      request.model == reply.model + ":free") {
    return request.model;
  }
  // A deployment, a gateway or a local server may answer to any name, even another model's.
  if (named != nullptr) return reply.model;
  const bool is_variant = reply.model.starts_with(request.model + "-");
  return !is_variant && is_of_closed_family(list(), reply.model) ? reply.model : request.model;
}

void Pricing::add(store::Charge& charge, const PriceTerms& terms, std::string_view model,
                  const store::Usage& usage) const {
  const policy::Price* known = known_price(terms, model);
  const policy::Price price = known != nullptr ? *known : list().guess(model, policy::today());
  const std::optional<double> factor = known_factor(price, terms.tier);
  charge.priced = charge.priced && known != nullptr && factor;
  charge.cost = std::min<std::int64_t>(
      charge.cost + cost_of(price, usage, factor.value_or(guessed_factor(terms.tier))), 1LL << 52U);
  for (const auto part : {&store::Usage::input, &store::Usage::output, &store::Usage::cache_read,
                          &store::Usage::cache_write, &store::Usage::reasoning}) {
    charge.usage.*part += usage.*part;
  }
}

void Pricing::add(store::Charge& charge, PriceTerms terms, const ModelRequest& request,
                  const store::Reply& reply) const {
  if (!reply.tier.empty()) terms.tier = reply.tier;
  charge.model = model_that_ran(terms, request, reply);
  add(charge, terms, charge.model, reply.usage);
  for (const auto& [model, usage] : reply.extra_usage) {
    // The tier is that of the model that was asked, and not of its advisers.
    const bool is_own = model.empty() || model == charge.model || model == reply.model;
    add(charge, {terms.own, terms.host, is_own ? terms.tier : ""}, is_own ? charge.model : model,
        usage);
  }
  if (!reply.reported_cost) return;
  charge.cost = bounded_cost(*reply.reported_cost * store::nanos_per_dollar);
  charge.priced = true;
}

Status Pricing::price_old_charges(store::Database& database) const {
  const policy::Prices none;
  return store::price_old_charges(database, [&](store::Charge& charge) {
    add(charge, {none, "", ""}, charge.model, std::exchange(charge.usage, {}));
  });
}

}  // namespace paddock::llmproxy
