#pragma once

#include "contract/fields.h"

namespace paddock::contract {

// The part of a cost that is a guess.
struct Unpriced {
  static constexpr auto schema = "Unpriced";
  Strings models;
  double counted_usd = 0;

  Fields fields() {
    return {FIELD(models).about("Those without a price, or without one for their tier."),
            FIELD(counted_usd).about("What their calls count as, in sums and against budgets.")};
  }
};

// Dollars for a million tokens.
struct Rates {
  double input = 0;
  double output = 0;
  double cache_read = 0;
  double cache_write = 0;
  double cache_write_1h = 0;

  Fields fields() {
    return {FIELD(input), FIELD(output), FIELD(cache_read), FIELD(cache_write),
            FIELD(cache_write_1h)};
  }
};

struct LongRates : Rates {
  std::int64_t above = 0;

  Fields fields() { return extended({FIELD(above)}, Rates::fields()); }
};

struct Price : Rates {
  static constexpr auto schema = "Price";
  std::string model;
  std::string source;
  std::optional<std::string> as_of;
  std::vector<LongRates> long_rates;
  std::map<std::string, double> tiers;
  double web_search = 0;

  Fields fields() {
    const Fields first{FIELD(model), FIELD(source).one_of("configuration list guess"),
                       FIELD(as_of)};
    return extended(extended(first, Rates::fields()),
                    {FIELD(long_rates).called("long"), FIELD(tiers), FIELD(web_search)});
  }
};

struct PriceQuery {
  std::string model;

  Fields fields() { return {FIELD(model).about("Only what this model is charged.")}; }
};

struct PriceTable {
  std::string date;
  std::string shipped;
  std::vector<Price> prices;

  Fields fields() {
    return {FIELD(date).about("The day of the shipped list, or of a later catalogue."),
            FIELD(shipped).about("The day of the shipped list."), FIELD(prices)};
  }
};

struct CatalogueSource {
  std::string url;
  std::string providers;

  Fields fields() {
    return {FIELD(url),
            FIELD(providers).about("Those to take from a whole catalogue, with commas.")};
  }
};

struct ImportedPrices {
  std::int64_t models = 0;
  Strings added;
  Strings changed;

  Fields fields() { return {FIELD(models), FIELD(added), FIELD(changed)}; }
};

}  // namespace paddock::contract
