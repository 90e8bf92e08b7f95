#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "store/charges.h"

// The arithmetic of budgets.

namespace paddock::llmproxy {

struct Caps {
  std::optional<std::int64_t> turns;
  std::optional<std::int64_t> tokens;
  std::optional<std::int64_t> cost;
};

enum class Admission : std::uint8_t { Go, Wait, TurnsSpent, TokensSpent, CostSpent };

// How many calls may be under way beyond those whose very worst a cap has room for.
inline constexpr std::int64_t calls_on_trust = 12;

// What is known of one call that is under way, or wants to be.
struct Stake {
  store::Amount likely;
  store::Amount most;
  store::Amount used;  // when its stream last outgrew what was likely
};

// One sandbox's life, or one caller's day.
struct Standing {
  Caps caps;
  store::Amount spent;
  std::vector<Stake> under_way;
};

// A call goes if none is under way and anything is left. Beside others, what they are all likely
// to use must fit, and the most that they can use must not pass a cap by more than `calls_on_trust`
// of the dearest. A cap on turns is never passed.
Admission admission(const Standing& standing, const Stake& call);

// Whether a stream that has outgrown its stake, and is among those under way, may go on. It may not
// once a cap is used up, unless it is doing that all alone. Never Wait.
Admission continuation(const Standing& standing);

std::optional<std::int64_t> to_nanos(std::optional<double> dollars);

// Tokens that a request's body is unlikely to exceed: one for three bytes, and far fewer for the
// base64 of pictures and signatures.
std::int64_t estimate_input(std::string_view body);

}  // namespace paddock::llmproxy
