#include "api/endpoints.h"
#include "api/reading/turns.h"
#include "api/views.h"
#include "contract/events/model.h"
#include "contract/events/network.h"
#include "policy/decision.h"
#include "sandbox/sandbox.h"
#include "store/browsing.h"

namespace paddock::api {
namespace {

constexpr size_t max_parts = 30;
constexpr size_t max_part_bytes = 4000;
constexpr size_t max_kinds = 32;

// The end of a turn's transcript, with long parts shortened. The route of turns has all of it.
// `delivered` is left out: it changes when a waiting call is answered, and a refusal has its event.
contract::Excerpt excerpt_of(const store::Turn& turn) {
  const contract::Turn whole = view(turn);
  const auto& parts = whole.transcript;
  const auto shown = static_cast<std::ptrdiff_t>(std::min(parts.size(), max_parts));
  contract::Excerpt excerpt{.transcript = {parts.end() - shown, parts.end()},
                            .cut = parts.size() > max_parts,
                            .cost_usd = whole.cost_usd,
                            .priced = whole.priced};
  for (contract::Part& part : excerpt.transcript) {
    if (part.text.size() <= max_part_bytes) continue;
    part.text = shorten(part.text, max_part_bytes);
    excerpt.cut = true;
  }
  return excerpt;
}

// The rule for this one host, if that is the very fix that the refusal names.
std::optional<std::string> rule_that_allows(const store::Event& event, const std::string& sandbox) {
  const auto refused = events::net_refused.in(event);
  if (!refused || refused->reason != "unlisted") return std::nullopt;
  std::string rule = policy::rule_for({refused->host, static_cast<std::uint16_t>(refused->port)});
  const std::string fix = fmt::format("paddock allow {} {}", sandbox, shell_quote(rule));
  if (!is_word(rule, "-_.:[]") || refused->fix != fix) return std::nullopt;
  return rule;
}

bool is_allowed(const policy::Profile& profile, const events::NetRefused& refused) {
  const policy::Endpoint endpoint{refused.host, static_cast<std::uint16_t>(refused.port)};
  const policy::Decision decision =
      refused.method.empty()
          ? policy::decide_connection(profile, endpoint)
          : policy::decide_request(profile, endpoint, {refused.method, refused.path});
  return decision.allowed && decision.rule != policy::unlisted_rule;
}

// Says of each refused host whether the profile has come to allow it, by whatever rule.
void mark_allowed(const store::SandboxRecord& record, std::vector<contract::ShownEvent>& listed) {
  const auto has_rule = [](const contract::ShownEvent& one) { return one.allow_rule.has_value(); };
  if (std::ranges::none_of(listed, has_rule)) return;
  // A timeline is readable also where its profile no longer is.
  const auto sandbox = Sandbox::from(record);
  if (!sandbox) return;
  for (contract::ShownEvent& event : listed) {
    if (!has_rule(event)) continue;
    const auto refused = contract::decode<events::NetRefused>(Json(event.payload));
    event.allowed_now = refused && is_allowed(sandbox->profile, *refused);
  }
}

Reply<contract::TimelinePage> timeline(Call& call, const contract::TimelineQuery& request) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  const store::EventQuery query{record.id, request.after, request.before, split(request.kinds, ","),
                                request.text};
  if (query.kinds.size() > max_kinds)
    co_return fail(Fault::Invalid, "kinds may have at most {} entries", max_kinds);

  CO_ASSIGN(const auto page, co_await call.facilities.store.call(store::browse_events, query));
  contract::TimelinePage listed{.newest = page.newest};
  if (page.before > 0) listed.before = page.before;
  for (const store::Event& event : page.events) {
    contract::ShownEvent shown{view(event), rule_that_allows(event, record.name)};
    // An operator audits what was done, and reads no conversation.
    if (!call.overseen.empty()) shown = {view(event)};
    if (const auto turn = events::llm_turn.in(event); turn && call.overseen.empty()) {
      const std::int64_t previous = turn->turn - 1;
      const std::int64_t one = 1;
      CO_ASSIGN(const auto turns,
                co_await call.facilities.store.call(store::list_turns, record.id, previous, one));
      // The history may have been deleted since.
      if (!turns.empty() && turns.front().number == previous + 1) {
        const auto render = [&] { return excerpt_of(turns.front()); };
        shown.exchange = co_await call.facilities.workers.run(render);
      }
    }
    listed.events.push_back(std::move(shown));
  }
  mark_allowed(record, listed.events);
  co_return listed;
}

Reply<contract::Samples> resources(Call& call, const contract::Since& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  contract::Samples recent;
  if (const auto session = supervisor::session_of(*entry)) {
    for (const contract::Sample& sample : (*session)->samples) {
      if (sample.time_ms >= request.since) recent.samples.push_back(sample);
    }
  }
  co_return recent;
}

Reply<contract::Spending> spending(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto found,
            co_await call.facilities.store.call(store::spending_over_time, record.id));
  contract::Spending shown{.step_ms = found.step_ms};
  for (const store::Spending::Step& step : found.steps)
    shown.steps.push_back({step.time, step.tokens, dollars(static_cast<double>(step.cost))});
  co_return shown;
}

}  // namespace

Endpoints dashboard_routes() {
  return {serve(routes::browse_timeline, timeline), serve(routes::get_resources, resources),
          serve(routes::get_spending, spending),
          serve(routes::read_conversation, read_conversation)};
}

}  // namespace paddock::api
