// Changes to a sandbox's budget after its start.

#include "llmproxy/ledger.h"
#include "policy/loader.h"
#include "supervisor/supervisor.h"

namespace paddock::supervisor {

Task<Result<policy::Llm>> Supervisor::set_budget(Record record, JsonObject caps) {
  if (services_.config.is_service()) {
    co_return fail(Fault::Denied, "in a service the operator sets budgets, in the granted profile");
  }
  CO_ASSIGN(const Cleanup claimed, co_await claim_in_turn(record));
  policy::Layer layer{"paddock budget", "[llm]\n"};
  for (const auto& cap : caps) {
    const Json& value = cap.value();
    if (value.is_null()) continue;
    layer.text +=
        fmt::format("{} = {}\n", std::string_view(cap.key()),
                    value.is_double() ? fmt::format("{}", value.get_double()) : to_text(value));
  }
  if (JsonArray* layers = record.profile.if_array())
    layers->push_back(policy::layers_to_json({layer}).front());
  CO_ASSIGN(const Sandbox changed, Sandbox::from(record));
  const Json event = std::move(caps);
  const std::string kind = "budget.changed";
  CO_TRY(
      co_await services_.store.call(store::change_profile, record.id, record.profile, kind, event));
  if (const auto session = any_session_of(record)) (*session)->set_profile(changed.profile);
  services_.ledger.wake();
  co_return changed.profile.llm;
}

Result<policy::Llm> Supervisor::budget_of(const Record& record) const {
  if (const auto session = any_session_of(record)) return (*session)->sandbox().profile.llm;
  ASSIGN(Sandbox sandbox, Sandbox::from(record));
  return std::move(sandbox.profile.llm);
}

void Supervisor::refresh_budgets() {
  for (const auto& [id, session] : running_) {
    const Sandbox& sandbox = session->sandbox();
    if (!sandbox.in_service()) continue;
    const auto layers =
        services_.config.granted(sandbox.record.owner, sandbox.settings.profile_name);
    const auto granted = layers ? policy::combine(*layers) : layers.error();
    if (!granted) continue;
    policy::Profile profile = sandbox.profile;
    profile.llm.max_turns = granted->llm.max_turns;
    profile.llm.max_total_tokens = granted->llm.max_total_tokens;
    profile.llm.max_cost_usd = granted->llm.max_cost_usd;
    session->set_profile(std::move(profile));
  }
  services_.ledger.wake();
}

}  // namespace paddock::supervisor
