#include "llmproxy/budget.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

namespace paddock::llmproxy {
namespace {

constexpr size_t least_base64_run = 1024;
// Providers add instructions of their own, as for the use of tools.
constexpr std::int64_t added_instructions = 100;

bool is_base64(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '+' || c == '/';
}

using Part = std::int64_t store::Amount::*;

std::int64_t sum_of(const Standing& standing, store::Amount Stake::* kind, Part part) {
  std::int64_t sum = standing.spent.*part;
  for (const Stake& stake : standing.under_way) sum += stake.*kind.*part;
  return sum;
}

bool has_room(const Standing& standing, const Stake& call, std::optional<std::int64_t> cap,
              Part part) {
  if (!cap || call.most.*part == 0) return true;
  std::int64_t dearest = call.most.*part;
  for (const Stake& stake : standing.under_way) dearest = std::max(dearest, stake.most.*part);
  return sum_of(standing, &Stake::likely, part) + call.likely.*part <= *cap &&
         sum_of(standing, &Stake::most, part) + call.most.*part <=
             *cap + (calls_on_trust * dearest);
}

}  // namespace

Admission admission(const Standing& standing, const Stake& call) {
  const Caps& caps = standing.caps;
  const auto is_spent = [&](std::optional<std::int64_t> cap, Part part) {
    return cap && standing.spent.*part >= *cap;
  };
  if (call.most.turns > 0 && is_spent(caps.turns, &store::Amount::turns))
    return Admission::TurnsSpent;
  if (is_spent(caps.tokens, &store::Amount::tokens)) return Admission::TokensSpent;
  if (is_spent(caps.cost, &store::Amount::cost)) return Admission::CostSpent;
  const bool all_fit = has_room(standing, call, caps.turns, &store::Amount::turns) &&
                       has_room(standing, call, caps.tokens, &store::Amount::tokens) &&
                       has_room(standing, call, caps.cost, &store::Amount::cost);
  return all_fit || standing.under_way.empty() ? Admission::Go : Admission::Wait;
}

Admission continuation(const Standing& standing) {
  const auto is_used_up = [&](std::optional<std::int64_t> cap, Part part) {
    const bool is_alone = standing.under_way.size() == 1;
    return cap && (is_alone ? standing.spent.*part : sum_of(standing, &Stake::used, part)) >= *cap;
  };
  if (is_used_up(standing.caps.tokens, &store::Amount::tokens)) return Admission::TokensSpent;
  if (is_used_up(standing.caps.cost, &store::Amount::cost)) return Admission::CostSpent;
  return Admission::Go;
}

std::optional<std::int64_t> to_nanos(std::optional<double> dollars) {
  if (!dollars) return std::nullopt;
  return std::llround(std::clamp(*dollars * store::nanos_per_dollar, 1.0, 1e18));
}

std::int64_t estimate_input(std::string_view body) {
  size_t encoded = 0;
  // A long run must cover one of these probes, so most of the text is never looked at.
  for (size_t probe = 0; probe < body.size(); probe += least_base64_run) {
    if (!is_base64(body[probe])) continue;
    size_t start = probe;
    while (start > 0 && is_base64(body[start - 1])) --start;
    while (probe < body.size() && is_base64(body[probe])) ++probe;
    if (probe < body.size() && probe - start >= least_base64_run)
      encoded += probe - start - least_base64_run;
  }
  return static_cast<std::int64_t>(((body.size() - encoded) / 3) + (encoded / 32)) +
         added_instructions;
}

}  // namespace paddock::llmproxy
