#include "policy/catalogue.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/json.h"
#include "policy/model_names.h"

namespace paddock::policy {
namespace {

constexpr double max_listed_rate = 1e6;
constexpr size_t max_listed_name_bytes = 200;

Result<std::optional<double>> listed_rate(const Json& cost, std::string_view key) {
  const Json& value = member(cost, key);
  if (value.is_null()) return std::optional<double>();
  const double rate = value.is_number() ? value.to_number<double>() : -1;
  if (rate >= 0 && rate <= max_listed_rate) return std::optional(rate);
  return fail(Fault::Invalid, "\"{}\" is {}, and not a number of dollars", key,
              printable(shorten(to_text(value), 40)));
}

Result<Rates> listed_rates(const Json& cost) {
  ASSIGN(const auto input, listed_rate(cost, "input"));
  ASSIGN(const auto output, listed_rate(cost, "output"));
  ASSIGN(const auto cache_read, listed_rate(cost, "cache_read"));
  ASSIGN(const auto cache_write, listed_rate(cost, "cache_write"));
  ASSIGN(const auto reasoning, listed_rate(cost, "reasoning"));
  if (!input || !output)
    return fail(Fault::Invalid, "a cost lacks \"{}\"", input ? "output" : "input");
  // Where thinking has a rate of its own, a cap holds only at the dearer of the two.
  return rates_of(*input, std::max(*output, reasoning.value_or(0)), cache_read, cache_write);
}

Result<std::vector<LongRates>> listed_long_rates(const Json& cost) {
  std::vector<LongRates> lengths;
  for (const Json& step : array_of(cost, "tiers")) {
    const std::int64_t above = number_of(member(step, "tier"), "size");
    if (above <= 0) return fail(Fault::Invalid, R"(one of "tiers" has no "tier" with a "size")");
    ASSIGN(const Rates rates, listed_rates(step));
    lengths.push_back({above, rates});
  }
  // The format's earlier way to say the same.
  if (const Json& step = member(cost, "context_over_200k"); lengths.empty() && !step.is_null()) {
    ASSIGN(const Rates rates, listed_rates(step));
    lengths.push_back({200'000, rates});
  }
  std::ranges::sort(lengths, {}, &LongRates::above);
  return lengths;
}

// A mode is a tier if a request asks for it as one.
Status add_listed_tiers(const Json& model, Price& price) {
  const JsonObject* modes = member(member(model, "experimental"), "modes").if_object();
  if (modes == nullptr) return done;
  const auto ratio = [](double rate, double usual) { return usual > 0 ? rate / usual : 0; };
  for (const auto& mode : *modes) {
    const Json& body = member(member(mode.value(), "provider"), "body");
    std::string tier = tier_named(text_of(body, "speed"));
    if (tier.empty()) tier = tier_named(text_of(body, "service_tier"));
    const Json& cost = member(mode.value(), "cost");
    if (!is_word(tier, "_-") || cost.is_null()) continue;
    ASSIGN(const Rates rates, listed_rates(cost));
    const double factor =
        std::max(ratio(rates.input, price.rates.input), ratio(rates.output, price.rates.output));
    price.tiers[tier] = std::round(std::min(factor, max_listed_rate) * 1e6) / 1e6;
  }
  return done;
}

Result<Listing> listing_of(std::string_view name, const Json& model, const std::string& day) {
  if (name.size() > max_listed_name_bytes || !is_word(name, "-_.:/@~+ ") ||
      trim(plain_model_name(name)).empty() || trim(name) != name) {
    return fail(Fault::Invalid, "this is no model's name");
  }
  Price price{.models = {lower(name)}};
  ASSIGN(price.rates, listed_rates(member(model, "cost")));
  ASSIGN(price.long_rates, listed_long_rates(member(model, "cost")));
  TRY(add_listed_tiers(model, price));
  return Listing{{std::move(price)}, day, flag_of(model, "open_weights")};
}

Result<std::vector<const JsonObject*>> models_in(const Json& catalogue, const Strings& providers) {
  const auto models_of = [](const Json& provider) {
    return member(provider, "models").if_object();
  };
  using Found = std::vector<const JsonObject*>;
  const JsonObject* top = catalogue.if_object();
  if (top == nullptr) return fail(Fault::Invalid, "it is not a JSON object");
  if (const JsonObject* models = models_of(catalogue)) return Found{models};
  if (std::ranges::none_of(*top, [&](const auto& entry) { return models_of(entry.value()); }))
    return Found{top};
  Found found;
  for (const std::string& provider : providers) {
    if (const JsonObject* models = models_of(member(catalogue, provider))) found.push_back(models);
  }
  if (!found.empty()) return found;
  return fail(Fault::Invalid, "it has none of the providers {}", printable(join(providers, ", ")));
}

}  // namespace

Result<std::vector<Listing>> read_catalogue(std::string_view text, const Strings& providers,
                                            const std::string& day) {
  ASSIGN(const Json catalogue, parse_json(text));
  ASSIGN(const auto groups, models_in(catalogue, providers));
  std::vector<Listing> listings;
  std::set<std::string> seen;
  for (const JsonObject* models : groups) {
    for (const auto& entry : *models) {
      if (member(entry.value(), "cost").is_null()) continue;
      const std::string_view name = entry.key();
      auto listing = listing_of(name, entry.value(), day);
      if (!listing) return listing.error().within(printable(shorten(name, 80)));
      if (seen.insert(plain_model_name(name)).second) listings.push_back(std::move(*listing));
    }
  }
  if (listings.empty()) return fail(Fault::Invalid, R"(no model in it has a "cost")");
  return listings;
}

}  // namespace paddock::policy
