#include "llmproxy/pricing.h"

#include <algorithm>
#include <cmath>

namespace paddock::llmproxy {
namespace {

// A million dollars, so that no sum of a server's claims can overflow.
constexpr double max_cost = 1e15;

const policy::Price* price_of(const policy::Llm& llm, const policy::Prices& configured,
                              std::string_view model) {
  const std::string today = format_time(now_ms()).substr(0, 10);
  for (const policy::Prices* table : {&llm.prices, &configured, &policy::list_prices()}) {
    if (const policy::Price* price = policy::find_price(*table, model, today)) return price;
  }
  return nullptr;
}

void add_at(const policy::Price* price, store::Charge& charge, const store::Usage& usage) {
  charge.priced = charge.priced && price != nullptr;
  charge.cost = std::min<std::int64_t>(
      charge.cost + cost_of(price != nullptr ? *price : policy::fallback_price(), usage),
      1LL << 52U);
  for (const auto part : {&store::Usage::input, &store::Usage::output, &store::Usage::cache_read,
                          &store::Usage::cache_write, &store::Usage::reasoning}) {
    charge.usage.*part += usage.*part;
  }
}

}  // namespace

std::int64_t cost_of(const policy::Price& price, const store::Usage& usage) {
  const bool is_long =
      usage.input + usage.cache_read + usage.cache_write > price.long_above.value_or(INT64_MAX);
  const policy::Rates& rates = is_long ? price.long_rates : price.rates;
  const std::int64_t for_an_hour = std::min(usage.cache_write_1h, usage.cache_write);
  const double millionths = (rates.input * usage.input) + (rates.output * usage.output) +
                            (rates.cache_read * usage.cache_read) +
                            (rates.cache_write * (usage.cache_write - for_an_hour)) +
                            (rates.cache_write_1h * for_an_hour) +
                            (price.web_search * 1e6 * usage.web_searches);
  return std::llround(std::clamp(millionths * 1000, 0.0, max_cost));
}

void Pricing::add(store::Charge& charge, const policy::Llm& llm, std::string_view model,
                  const store::Usage& usage) const {
  add_at(price_of(llm, configured_, model), charge, usage);
}

bool Pricing::has_price(const policy::Llm& llm, std::string_view model) const {
  return price_of(llm, configured_, model) != nullptr;
}

Status Pricing::price_old_charges(store::Database& database) const {
  const policy::Llm none;
  return store::price_old_charges(database, [&](store::Charge& charge) {
    add(charge, none, charge.model, std::exchange(charge.usage, {}));
  });
}

}  // namespace paddock::llmproxy
