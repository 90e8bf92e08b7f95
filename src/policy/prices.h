#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace paddock::policy {

class TomlTable;

// Dollars for a million tokens.
struct Rates {
  double input = 0;
  double output = 0;
  double cache_read = 0;
  double cache_write = 0;
  double cache_write_1h = 0;

  bool operator==(const Rates&) const = default;
};

// A request with more input than `above` pays these rates for all its tokens.
struct LongRates {
  std::int64_t above = 0;
  Rates rates;

  bool operator==(const LongRates&) const = default;
};

struct Price {
  Strings models;    // in lower case; globs, except in a PriceList
  std::string from;  // the first day on which it counts, as YYYY-MM-DD
  Rates rates;
  std::vector<LongRates> long_rates;    // the shortest first
  std::map<std::string, double> tiers;  // how many times the rates each one costs
  double web_search = 0.01;             // dollars for one

  bool operator==(const Price&) const = default;
};
using Prices = std::vector<Price>;

// What a cache costs where that is not said.
Rates rates_of(double input, double output, std::optional<double> cache_read = {},
               std::optional<double> cache_write = {});

// One name for the providers' words for a tier of service: "standard", "flex", "fast", "ultrafast",
// or a word that is not known, as it is. Empty where the word leaves the choice open.
std::string tier_named(std::string_view word);

void read_day(TomlTable& table, std::string_view key, std::string& day);
Price read_price(TomlTable& table);
// Appends the table's [[prices]].
void read_prices(TomlTable& table, Prices& prices);

// The entry with the longest glob that matches, and of those the last. Null where there is none.
// A vendor's name before the model's, as in "openai/gpt-5", need not be matched.
const Price* find_price(const Prices& prices, std::string_view model, std::string_view day);

// Here `*` also matches a slash, and case does not count.
bool matches_model(std::string_view glob, std::string_view model);

}  // namespace paddock::policy
