#pragma once

#include <optional>
#include <string_view>

namespace paddock::policy {

// Dollars for a million tokens, without surcharges for long contexts or long-lived caches.
struct Price {
  double input;
  double output;
  double cache_read;
  double cache_write;
};

std::optional<Price> price_of(std::string_view model);

}  // namespace paddock::policy
