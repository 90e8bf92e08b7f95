#pragma once

#include <cstdint>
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

struct Price {
  Strings models;    // globs, in lower case
  std::string from;  // the first day on which it counts, as YYYY-MM-DD
  Rates rates;
  // A request with more input than this pays the long rates for all its tokens.
  std::optional<std::int64_t> long_above;
  Rates long_rates;
  double web_search = 0;  // dollars for one

  bool operator==(const Price&) const = default;
};
using Prices = std::vector<Price>;

// Appends the table's [[prices]].
void read_prices(TomlTable& table, Prices& prices);

// The entry with the longest glob that matches, and of those the last. Null where there is none.
// A vendor's name before the model's, as in "openai/gpt-5", need not be matched.
const Price* find_price(const Prices& prices, std::string_view model, std::string_view day);

const Prices& list_prices();
// For a model that no table has. It is above what all but a few models cost.
const Price& fallback_price();

// Here `*` also matches a slash, and case does not count.
bool matches_model(std::string_view glob, std::string_view model);

}  // namespace paddock::policy
