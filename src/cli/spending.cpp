#include <charconv>
#include <cmath>

#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

Result<std::int64_t> parse_count(std::string_view flag, const std::string& text) {
  if (const auto count = parse_number(replace_all(text, "_", ""))) return *count;
  return fail(Fault::Invalid, "{} takes a whole number, like 200, and not \"{}\"", flag, text);
}

Result<double> parse_dollars(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('$') ? 1 : 0);
  double dollars = 0;
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), dollars, std::chars_format::fixed);
  if (error == std::errc() && end == digits.end() && std::isfinite(dollars) && dollars >= 0) {
    return dollars;
  }
  return fail(Fault::Invalid, "--max-cost takes US dollars, like 7.50, and not \"{}\"", text);
}

struct BudgetOptions {
  std::string name;
  std::optional<std::string> max_turns;
  std::optional<std::string> max_tokens;
  std::optional<std::string> max_cost;
  bool json = false;
};

Result<contract::Caps> new_limits(const BudgetOptions& options) {
  contract::Caps limits;
  if (options.max_turns) {
    ASSIGN(limits.max_turns, parse_count("--max-turns", *options.max_turns));
  }
  if (options.max_tokens) {
    ASSIGN(limits.max_total_tokens, parse_count("--max-tokens", *options.max_tokens));
  }
  if (options.max_cost) {
    ASSIGN(limits.max_cost_usd, parse_dollars(*options.max_cost));
  }
  return limits;
}

Outcome show_budget(Client& client, const BudgetOptions& options) {
  CO_ASSIGN(const auto limits, new_limits(options));
  const bool changes = limits.max_turns || limits.max_total_tokens || limits.max_cost_usd;
  const auto invocation =
      changes ? routes::set_budget(options.name, limits) : routes::get_budget(options.name);
  CO_ASSIGN(const auto budget, co_await client.call(invocation));
  print(options.json ? render_json(budget) : render_budget(budget));
  co_return 0;
}

struct UsageOptions {
  std::string name;
  std::string by;
  std::optional<std::string> since;
  bool all = false;
  bool json = false;
};

Outcome show_usage(Client& client, const UsageOptions& options) {
  std::string by = options.by;
  if (by.empty()) by = options.name.empty() ? "sandbox" : "model";
  std::int64_t since = 0;
  if (options.since) {
    const auto span = parse_duration(*options.since);
    if (!span) co_return span.error().within("--since");
    since = std::max<std::int64_t>(0, now_ms() - span->count());
  }
  const contract::UsageQuery query{{since}, by, options.name, options.all};
  CO_ASSIGN(const auto reply, co_await client.call(routes::get_usage(query)));
  const auto& rows = reply.usage;
  if (options.json) {
    for (const contract::Usage& row : rows) print(render_json(row));
  } else if (rows.empty()) {
    say(options.since ? "no model call was charged in that time"
                      : "no model call has been charged");
  } else {
    print(render_usage(rows, by));
  }
  co_return 0;
}

}  // namespace

Command budget_command() {
  const auto options = std::make_shared<BudgetOptions>();
  return {
      .name = "budget",
      .summary = "Show or change what a sandbox may spend",
      .detail = "A flag sets a limit for its whole life, also while it runs.",
      .parameters =
          {sandbox_argument(&options->name),
           Parameter{"--max-turns", &options->max_turns, "Allow this many turns in all"}.takes("N"),
           Parameter{"--max-tokens", &options->max_tokens, "Allow this many tokens in all"}.takes(
               "N"),
           Parameter{"--max-cost", &options->max_cost, "Allow this cost in all"}.takes("USD"),
           json_flag(&options->json, "Print one JSON object")},
      .action = with_sandbox(show_budget, options, &options->name)};
}

Command usage_command() {
  const auto options = std::make_shared<UsageOptions>();
  return {
      .name = "usage",
      .summary = "Sum the tokens and the cost of model calls",
      .parameters = {optional_sandbox_argument(&options->name,
                                               "The sandbox (default: all, removed ones too)"),
                     Parameter{"--by", &options->by, "What a row stands for"}
                         .takes("day|model|sandbox|caller|profile|trigger|requester")
                         .offers(Offer::Choices)
                         .detailed("The default is sandbox, or with a name, model."),
                     Parameter{"--since", &options->since, "Go back only this far, like 7d"}.takes(
                         "DURATION"),
                     Parameter{"-a,--all", &options->all, "Of all callers, for an operator"},
                     json_flag(&options->json)},
      .action = with_daemon(show_usage, options)};
}

}  // namespace paddock::cli
