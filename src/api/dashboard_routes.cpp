#include "api/call.h"
#include "api/views.h"
#include "policy/decision.h"
#include "store/browsing.h"

namespace paddock::api {
namespace {

constexpr size_t max_parts = 30;
constexpr size_t max_part_bytes = 4000;
constexpr size_t max_kinds = 32;

// The end of a transcript, with long parts shortened. The route of turns has all of it.
JsonObject excerpt_of(const Json& holder) {
  const JsonArray& parts = array_of(holder, "transcript");
  const size_t skipped = parts.size() - std::min(parts.size(), max_parts);
  JsonArray kept(parts.begin() + skipped, parts.end());
  bool cut = skipped > 0;
  for (Json& part : kept) {
    const std::string text = text_of(part, "text");
    if (text.size() <= max_part_bytes) continue;
    part.get_object()["text"] = shorten(text, max_part_bytes);
    cut = true;
  }
  return {{"transcript", std::move(kept)}, {"cut", cut}};
}

// Without `delivered`, which changes when a waiting call is answered. A refusal has its own event.
JsonObject exchange_of(const store::Turn& turn) {
  const Json whole = view(turn);
  JsonObject exchange = excerpt_of(whole);
  exchange["cost_usd"] = member(whole, "cost_usd");
  return exchange;
}

// The rule for this one host, if that is the very fix that the refusal names.
std::optional<std::string> rule_that_allows(const store::Event& event, const std::string& sandbox) {
  if (event.kind != "net.refused" || text_of(event.payload, "reason") != "unlisted")
    return std::nullopt;
  std::string rule =
      policy::rule_for({text_of(event.payload, "host"),
                        static_cast<std::uint16_t>(number_of(event.payload, "port"))});
  const std::string fix = fmt::format("paddock allow {} {}", sandbox, shell_quote(rule));
  if (!is_word(rule, "-_.:[]") || text_of(event.payload, "fix") != fix) return std::nullopt;
  return rule;
}

Reply timeline(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  store::EventQuery query{record.id, 0, 0, split(call.request.query("kinds"), ","),
                          call.request.query("text")};
  if (query.kinds.size() > max_kinds)
    co_return fail(Fault::Invalid, "kinds may have at most {} entries", max_kinds);
  CO_ASSIGN(query.after, call.number("after", 0));
  CO_ASSIGN(query.before, call.number("before", 0));
  CO_ASSIGN(const auto page, co_await call.facilities.store.call(store::browse_events, query));
  JsonArray events;
  for (const store::Event& event : page.events) {
    JsonObject shown = view(event);
    if (const auto rule = rule_that_allows(event, record.name)) shown["allow_rule"] = *rule;
    if (event.kind == "llm.turn") {
      const std::int64_t previous = number_of(event.payload, "turn") - 1;
      const std::int64_t one = 1;
      CO_ASSIGN(const auto turns,
                co_await call.facilities.store.call(store::list_turns, record.id, previous, one));
      // The history may have been deleted since.
      if (!turns.empty() && turns.front().number == previous + 1) {
        const auto render = [&] { return exchange_of(turns.front()); };
        JsonObject exchange = co_await call.facilities.workers.run(render);
        shown["exchange"] = std::move(exchange);
      }
    }
    events.push_back(std::move(shown));
  }
  co_return json_response(JsonObject{{"events", std::move(events)},
                                     {"newest", page.newest},
                                     {"before", page.before > 0 ? Json(page.before) : Json()}});
}

Reply resources(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const std::int64_t since, call.number("since", 0));
  JsonArray samples;
  if (const auto session = supervisor::session_of(*entry)) {
    for (const Json& sample : (*session)->samples) {
      if (number_of(sample, "time_ms") >= since) samples.push_back(sample);
    }
  }
  co_return json_response(JsonObject{{"samples", std::move(samples)}});
}

Reply spending(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto found,
            co_await call.facilities.store.call(store::spending_over_time, record.id));
  JsonArray steps;
  for (const store::Spending::Step& step : found.steps) {
    steps.push_back(
        JsonObject{{"time_ms", step.time},
                   {"tokens", step.tokens},
                   {"cost_usd", static_cast<double>(step.cost) / store::nanos_per_dollar}});
  }
  co_return json_response(JsonObject{{"step_ms", found.step_ms}, {"steps", std::move(steps)}});
}

}  // namespace

std::vector<Route> dashboard_routes() {
  return {{"GET", "/v1/sandboxes/*/timeline", timeline},
          {"GET", "/v1/sandboxes/*/resources", resources},
          {"GET", "/v1/sandboxes/*/spending", spending}};
}

}  // namespace paddock::api
