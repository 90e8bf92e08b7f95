#pragma once

#include "base/result.h"
#include "policy/provider_checks.h"

// The part of `paddock doctor --provider` that runs in the jail, where it is the model's client.
// It prints one JSON object a line.

namespace paddock::cli {

inline constexpr std::string_view probe_flag = "--probe";
inline constexpr std::int64_t calls_of_a_probe = 3;

// The argument for probe(). With `send`, each check is made, and its steps are printed as
// {name, ok, detail}. Without, those that apply are printed as {name, url, model}.
std::string probe_orders(const policy::ProviderChecks& checks, bool send);

Result<int> probe(std::string_view orders);

}  // namespace paddock::cli
