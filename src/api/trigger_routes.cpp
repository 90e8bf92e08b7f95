#include "api/endpoints.h"
#include "base/crypto.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "store/jobs.h"
#include "triggers/listener.h"
#include "triggers/queue.h"
#include "triggers/selection.h"

namespace paddock::api {
namespace {

Status check_is_the_agents(const Call& call) {
  if (call.facilities.config.triggers.agent.caller == call.owner) return done;
  return fail(Fault::Denied, "only the caller that a service's [agent] names can use its triggers");
}

Status check_oversees_runs(const Call& call) {
  return call.identity.is_operator && call.may_touch("") ? done : check_is_the_agents(call);
}

Reply<contract::TriggerResult> test(Call& call, const contract::TriggerTest& request) {
  const std::string& name = call.parameters[0];
  const config::TriggerConfig& config = call.facilities.config.triggers;
  CO_TRY(check_is_the_agents(call));
  if (!config.triggers.contains(name))
    co_return fail(Fault::NotFound, "no webhook or schedule is called \"{}\"",
                   printable(shorten(name, 60)));
  triggers::Order order{.test = true, .event = printable(shorten(request.event, 64))};
  const config::Trigger trigger = config.triggers.at(name);
  CO_ASSIGN(const std::string payload,
            co_await http::read_whole(call.request.body.get(), triggers::max_payload_bytes));
  if (!trigger.signature.empty()) order.payload = payload;
  CO_TRY(triggers::repository_for(trigger, order.parsed_payload()));
  CO_ASSIGN(const auto added,
            co_await triggers::enqueue(call.facilities, name, random_bytes(16), order));
  const std::int64_t id = added.value_or(0);
  while (!call.request.abandoned->cancelled()) {
    CO_ASSIGN(const store::Job job, co_await call.facilities.store.call(store::load_job, id));
    if (!job.open)
      co_return contract::decode<contract::TriggerResult>(member(job.progress, "result"));
    co_await sleep_for(200ms);
  }
  co_return fail("the client went away");
}

Reply<contract::TriggerRuns> list_trigger_runs(Call& call,
                                               const contract::TriggerRunsQuery& query) {
  CO_TRY(check_oversees_runs(call));
  co_return co_await triggers::list_runs(call.facilities, query);
}

Reply<contract::TriggerRun> retry_trigger_run(Call& call) {
  CO_TRY(check_oversees_runs(call));
  const std::int64_t id = parse_number(call.parameters[0]).value_or(0);
  CO_ASSIGN(auto run, co_await triggers::retry_run(call.facilities, id));
  log_line(fmt::format("{} ({}) retries run {} as run {}", call.owner, call.actor, id, run.id));
  co_return run;
}

}  // namespace

Endpoints trigger_routes() {
  return {serve(routes::test_trigger, test), serve(routes::list_trigger_runs, list_trigger_runs),
          serve(routes::retry_trigger_run, retry_trigger_run)};
}

}  // namespace paddock::api
