#pragma once

#include "contract/messages/narrowing.h"
#include "contract/messages/prices.h"
#include "contract/messages/sandboxes.h"

namespace paddock::contract {

struct Tokens {
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  std::int64_t cache_read_tokens = 0;
  std::int64_t cache_write_tokens = 0;
  std::int64_t reasoning_tokens = 0;

  Fields fields() {
    return {FIELD(input_tokens), FIELD(output_tokens), FIELD(cache_read_tokens),
            FIELD(cache_write_tokens), FIELD(reasoning_tokens)};
  }
};

struct UsageQuery : Since {
  std::string by = "sandbox";
  std::string sandbox;
  bool all = false;

  Fields fields() {
    return extended(
        Since::fields(),
        {FIELD(by).one_of("sandbox day model caller profile trigger requester"), FIELD(sandbox),
         FIELD(all).about("1: of all callers, for an operator. `by=caller` implies it.")});
  }
};

struct Usage : Tokens {
  static constexpr auto schema = "Usage";
  std::string id;
  std::optional<std::string> name;
  std::optional<bool> removed;
  std::int64_t turns = 0;
  std::int64_t tokens = 0;
  double cost_usd = 0;
  bool priced = false;
  bool estimated = false;
  std::optional<Unpriced> unpriced;

  Fields fields() {
    const Fields first{FIELD(id), FIELD(name), FIELD(removed).omissible(), FIELD(turns),
                       FIELD(tokens)};
    return extended(
        extended(first, Tokens::fields()),
        {FIELD(cost_usd), FIELD(priced), FIELD(estimated), FIELD(unpriced).omissible()});
  }
};

struct UsageReport {
  std::vector<Usage> usage;

  Fields fields() { return {FIELD(usage)}; }
};

struct Today {
  std::int64_t tokens = 0;
  double cost_usd = 0;
  std::optional<std::int64_t> max_daily_tokens;
  std::optional<double> max_daily_cost_usd;
  std::optional<Unpriced> unpriced;

  Fields fields() {
    return {FIELD(tokens), FIELD(cost_usd), FIELD(max_daily_tokens), FIELD(max_daily_cost_usd),
            FIELD(unpriced).omissible()};
  }
};

struct Budget : Caps {
  static constexpr auto schema = "Budget";
  std::string name;
  std::int64_t turns = 0;
  std::int64_t tokens = 0;
  double cost_usd = 0;
  std::int64_t calls_under_way = 0;
  Today today;
  std::optional<Unpriced> unpriced;

  Fields fields() {
    const Fields first{FIELD(name), FIELD(turns), FIELD(tokens), FIELD(cost_usd)};
    return extended(extended(first, Caps::fields()),
                    {FIELD(calls_under_way), FIELD(today), FIELD(unpriced).omissible()});
  }
};

struct SpendingStep {
  std::int64_t time_ms = 0;
  std::int64_t tokens = 0;
  double cost_usd = 0;

  Fields fields() { return {FIELD(time_ms), FIELD(tokens), FIELD(cost_usd)}; }
};

struct Spending {
  std::int64_t step_ms = 0;
  std::vector<SpendingStep> steps;

  Fields fields() { return {FIELD(step_ms), FIELD(steps)}; }
};

}  // namespace paddock::contract
