#pragma once

#include "base/units.h"
#include "policy/price_list.h"

namespace paddock::policy {

inline constexpr size_t max_catalogue_bytes = 32 * mib;

// Reads the prices in a catalogue of models.dev's format: one provider, its models alone, or all
// providers, of which `providers` are taken. The first of those to have a model sets its price.
// A model without a cost is passed over; any other flaw fails the whole.
Result<std::vector<Listing>> read_catalogue(std::string_view text, const Strings& providers,
                                            const std::string& day);

}  // namespace paddock::policy
