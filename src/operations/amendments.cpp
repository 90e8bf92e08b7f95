#include "operations/amendments.h"

#include "contract/events/model.h"
#include "contract/events/network.h"
#include "contract/events/sandbox.h"
#include "llmproxy/ledger.h"
#include "policy/decision.h"
#include "profiles/loader.h"
#include "session/watchers.h"
#include "supervisor/grants.h"

namespace paddock::operations {
namespace {

// The caller holds the sandbox's lock. Returns the profile that results.
Task<Result<policy::Profile>> add_layer(supervisor::Entry& entry, policy::Layer layer,
                                        store::Change change, Json bounds) {
  Record widened = entry.record();
  widened.settings.terms.bounds = std::move(bounds);
  widened.layers.push_back(profiles::layers_to_json({layer}).front());
  CO_ASSIGN(Sandbox checked, Sandbox::from(std::move(widened)));
  const auto edit = [&](Record& record) {
    record.layers = checked.layers;
    record.settings.terms.bounds = checked.settings.terms.bounds;
  };
  CO_TRY(co_await entry.stored()->change(std::move(change), edit));
  if (entry.has_jail()) entry.stored()->set_profile(checked.profile);
  co_return std::move(checked.profile);
}

policy::Layer budget_layer(const contract::Caps& caps) {
  policy::Layer layer{"paddock budget", "[llm]\n"};
  for (const auto& cap : contract::encode(caps)) {
    const Json& value = cap.value();
    if (value.is_null()) continue;
    layer.text +=
        fmt::format("{} = {}\n", std::string_view(cap.key()),
                    value.is_double() ? fmt::format("{}", value.get_double()) : to_text(value));
  }
  return layer;
}

// Who may change the profile's caps also replaces those that the sandbox was created with.
Json without_caps(Json bounds, const contract::Caps& caps) {
  if (!member(bounds, "budget").is_object()) return bounds;
  for (const auto& cap : contract::encode(caps)) {
    if (!cap.value().is_null()) bounds.at("budget").get_object().erase(cap.key());
  }
  return bounds;
}

}  // namespace

Task<Result<Strings>> allow(const Facilities& facilities, supervisor::EntryPtr entry,
                            Strings rules) {
  CO_TRY(supervisor::check_may_widen(facilities.config));
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  CO_ASSIGN(const policy::Layer layer, policy::allow_layer(rules));
  const Json bounds = entry->record().settings.terms.bounds;
  if (flag_of(member(bounds, "narrow"), "no_network"))
    co_return fail(Fault::Conflict, "{} was created with no_network, for good",
                   entry->record().name);
  std::optional<decltype(policy::granted_ipv4(policy::Profile()))> routed;
  if (entry->has_jail()) routed = policy::granted_ipv4(entry->session->sandbox().profile);
  const store::Change change{events::profile_changed({.allow = rules})};
  CO_ASSIGN(const policy::Profile profile, co_await add_layer(*entry, layer, change, bounds));
  Strings notices;
  if (routed && *routed != policy::granted_ipv4(profile))
    notices.emplace_back(
        "until the next start, a new address is reached only through $HTTPS_PROXY");
  co_return notices;
}

Task<Status> publish(const Facilities& facilities, supervisor::EntryPtr entry, std::string port) {
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  CO_ASSIGN(const auto session, supervisor::session_of(*entry));
  if (entry->state() == supervisor::State::Ending)
    co_return fail(Fault::Conflict, "the jail has ended");
  if (entry->record().jail.published.size() >= max_published_ports) {
    co_return fail(Fault::Invalid, "a jail publishes at most {} ports", max_published_ports);
  }
  CO_ASSIGN(session::OpenPort open,
            session::open_port(facilities.config, entry->record().owner, port));
  const store::Change change{
      events::port_published({.host_port = open.port.host, .port = open.port.jail})};
  const auto edit = [&](Record& record) { record.jail.published.push_back(port); };
  CO_TRY(co_await entry->stored()->change(change, edit));
  if (entry->state() == supervisor::State::Running)
    session->add_watcher(session::relay_port(*session, std::move(open)));
  co_return done;
}

Task<Result<policy::Llm>> set_budget(const Facilities& facilities, supervisor::EntryPtr entry,
                                     contract::Caps caps) {
  if (facilities.config.is_service()) {
    co_return fail(Fault::Denied, "in a service the operator sets budgets, in the granted profile");
  }
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  const policy::Layer layer = budget_layer(caps);
  const Json bounds = without_caps(entry->record().settings.terms.bounds, caps);
  const store::Change change{events::budget_changed({caps})};
  CO_ASSIGN(policy::Profile profile, co_await add_layer(*entry, layer, change, bounds));
  facilities.ledger.wake();
  co_return std::move(profile.llm);
}

Result<policy::Llm> budget_of(const supervisor::Entry& entry) {
  if (entry.has_jail()) return entry.session->sandbox().profile.llm;
  ASSIGN(Sandbox sandbox, Sandbox::from(entry.record()));
  return std::move(sandbox.profile.llm);
}

void refresh_budgets(const Facilities& facilities, const supervisor::Registry& registry) {
  for (const supervisor::EntryPtr& entry : registry.all_in_use()) {
    if (!entry->has_jail() || !entry->session->sandbox().in_service()) continue;
    const Sandbox& sandbox = entry->session->sandbox();
    const auto layers = facilities.config.granted(sandbox.owner, sandbox.settings.profile_name);
    auto granted = layers ? policy::combine(*layers) : layers.error();
    if (!granted || !apply_bounds(sandbox, *granted)) continue;
    policy::Profile profile = sandbox.profile;
    profile.llm.max_turns = granted->llm.max_turns;
    profile.llm.max_total_tokens = granted->llm.max_total_tokens;
    profile.llm.max_cost_usd = granted->llm.max_cost_usd;
    entry->stored()->set_profile(std::move(profile));
  }
  facilities.ledger.wake();
}

}  // namespace paddock::operations
