#pragma once

#include <optional>
#include <string_view>

#include "store/charges.h"

// The arithmetic of budgets.

namespace paddock::llmproxy {

struct Caps {
  std::optional<std::int64_t> turns;
  std::optional<std::int64_t> tokens;
  std::optional<std::int64_t> cost;
};

enum class Admission : std::uint8_t { Go, Wait, TurnsSpent, TokensSpent, CostSpent };

// A call goes if it fits beside those under way, or if none is under way and anything is left. So
// a cap is passed by one call at the most, and a cap on turns by none.
Admission admission(const Caps& caps, const store::Account& account, const store::Amount& needed);

std::optional<std::int64_t> to_nanos(std::optional<double> dollars);

// Tokens that a request's body is unlikely to exceed: one for three bytes, and far fewer for the
// base64 of pictures and signatures.
std::int64_t estimate_input(std::string_view body);

}  // namespace paddock::llmproxy
