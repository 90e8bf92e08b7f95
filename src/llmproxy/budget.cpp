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

}  // namespace

Admission admission(const Caps& caps, const store::Account& account, const store::Amount& needed) {
  const auto is_spent = [&](std::optional<std::int64_t> cap, std::int64_t store::Amount::* part) {
    return cap && account.spent.*part >= *cap;
  };
  const auto fits = [&](std::optional<std::int64_t> cap, std::int64_t store::Amount::* part) {
    return !cap || needed.*part == 0 ||
           account.spent.*part + account.reserved.*part + needed.*part <= *cap;
  };
  if (needed.turns > 0 && is_spent(caps.turns, &store::Amount::turns)) return Admission::TurnsSpent;
  if (is_spent(caps.tokens, &store::Amount::tokens)) return Admission::TokensSpent;
  if (is_spent(caps.cost, &store::Amount::cost)) return Admission::CostSpent;
  const bool all_fit = fits(caps.turns, &store::Amount::turns) &&
                       fits(caps.tokens, &store::Amount::tokens) &&
                       fits(caps.cost, &store::Amount::cost);
  return all_fit || account.calls_under_way == 0 ? Admission::Go : Admission::Wait;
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
