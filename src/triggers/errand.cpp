#include "triggers/errand.h"

#include "config/daemon_config.h"
#include "store/store.h"

namespace paddock::triggers {

Json Order::parsed_payload() const {
  auto parsed = parse_json(payload.value_or(""));
  return parsed ? std::move(*parsed) : Json();
}

Progress Progress::after_a_failure(std::string_view what_failed) {
  return {.history = fmt::format("{} failed. Its files may be gone.\n", what_failed),
          .redelivered = true};
}

Result<Errand> Errand::of(const Facilities& facilities, const store::Job& job) {
  ASSIGN(Order order, contract::decode<Order>(job.task));
  ASSIGN(Progress progress, contract::decode<Progress>(job.progress));
  const config::TriggerConfig& config = facilities.config.triggers;
  config::Trigger trigger =
      config.triggers.contains(job.origin) ? config.triggers.at(job.origin) : config::Trigger();
  if (order.test) trigger.channel = trigger.url = "";
  if (job.origin.empty()) trigger.channel = order.channel;
  return Errand{facilities,          job.id,       job.origin,        job.lane, std::move(order),
                std::move(progress), config.agent, std::move(trigger)};
}

std::string Errand::profile() const {
  if (!is_from_slack()) return trigger.profile;
  return facilities.config.triggers.slack.profile_for(order.channel, order.user, order.guest);
}

Task<Status> Errand::save() const {
  const Json stored = contract::encode(progress);
  co_return co_await facilities.store.call(store::save_job_progress, id, stored);
}

}  // namespace paddock::triggers
