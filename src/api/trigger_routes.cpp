#include "api/endpoints.h"
#include "base/crypto.h"
#include "config/daemon_config.h"
#include "store/jobs.h"
#include "triggers/listener.h"

namespace paddock::api {
namespace {

Reply<contract::TriggerResult> test(Call& call, const contract::TriggerTest& request) {
  const std::string& name = call.parameters[0];
  const config::TriggerConfig& config = call.facilities.config.triggers;
  if (config.agent.caller != call.owner)
    co_return fail(Fault::Denied,
                   "only the caller that a service's [agent] names can try its triggers");
  if (!config.triggers.contains(name))
    co_return fail(Fault::NotFound, "no webhook or schedule is called \"{}\"",
                   printable(shorten(name, 60)));
  JsonObject task{{"test", true}, {"event", printable(shorten(request.event, 64))}};
  const bool is_webhook = !config.triggers.at(name).signature.empty();
  CO_ASSIGN(const std::string payload,
            co_await http::read_whole(call.request.body.get(), triggers::max_payload_bytes));
  if (is_webhook) task["payload"] = payload;
  CO_ASSIGN(const auto added,
            co_await triggers::enqueue(call.facilities, name, random_bytes(16), task));
  const std::int64_t id = added.value_or(0);
  while (!call.request.abandoned->cancelled()) {
    CO_ASSIGN(const store::Job job, co_await call.facilities.store.call(store::load_job, id));
    if (!job.open) co_return contract::decode<contract::TriggerResult>(job.progress);
    co_await sleep_for(200ms);
  }
  co_return fail("the client went away");
}

}  // namespace

Endpoints trigger_routes() {
  return {serve(routes::test_trigger, test)};
}

}  // namespace paddock::api
