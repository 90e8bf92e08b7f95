#include "triggers/queue.h"

#include "base/crypto.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "store/store.h"

namespace paddock::triggers {
namespace {

constexpr std::int64_t runs_on_a_page = 100;

void add_open_state(const store::Job& job, contract::TriggerRun& run) {
  const auto progress = contract::decode<Progress>(job.progress);
  const auto order = contract::decode<Order>(job.task);
  if (!progress || !order) return;
  run.state = progress->after ? "running" : "queued";
  if (progress->result) run.state = "delivering";
  run.event = order->event;
  run.delivery = order->delivery;
  run.error = contract::unless_empty(progress->obstacle);
}

void add_closed_state(const store::Job& job, contract::TriggerRun& run) {
  const auto kept = contract::decode<Remainder>(job.progress);
  if (!kept) return;
  const std::optional<Ending>& known = kept->ending;
  if (!known) return;
  const Ending& ending = *known;
  run.state = ending.error.empty() ? "succeeded" : "failed";
  run.error = contract::unless_empty(ending.error);
  run.exit_code = ending.exit_code;
  run.ended_at = format_time(ending.at);
  run.event = kept->event;
  run.delivery = kept->delivery;
}

contract::TriggerRun view_of(const store::Job& job) {
  contract::TriggerRun run{.id = job.id,
                           .trigger = contract::unless_empty(job.origin),
                           .sandbox = job.lane,
                           .received_at = format_time(job.received)};
  (job.open ? add_open_state : add_closed_state)(job, run);
  return run;
}

}  // namespace

Task<Result<store::MaybeNumber>> enqueue(const Facilities& facilities, std::string trigger,
                                         std::string identity, Order order) {
  const std::string digest = hex(sha256({identity}));
  const store::Job job{.key = fmt::format("trigger {} {}", trigger, digest),
                       .origin = trigger,
                       .lane = order.shares_sandbox
                                   ? order.subject
                                   : fmt::format("{}-{}", trigger, digest.substr(0, 24)),
                       .task = contract::encode(order)};
  const std::int64_t most = facilities.config.triggers.queue_limit(job.origin);
  co_return co_await facilities.store.call(store::add_job, job, most);
}

Task<Result<contract::TriggerRun>> retry_run(const Facilities& facilities, std::int64_t id) {
  CO_ASSIGN(store::Job job, co_await facilities.store.call(store::load_job, id));
  if (job.open) co_return fail(Fault::Conflict, "run {} is not over", id);
  if (job.origin.empty()) co_return fail(Fault::Invalid, "run {} is Slack's; ask again there", id);
  if (job.task == JsonObject()) {
    co_return fail(Fault::Conflict,
                   "run {} cannot be retried: it did not fail, was a trial, has been repeated, "
                   "or its payload has been deleted",
                   id);
  }
  if (!facilities.config.triggers.triggers.contains(job.origin))
    co_return fail(Fault::Conflict, "{} is no longer in the configuration", job.origin);
  CO_ASSIGN(Order order, contract::decode<Order>(job.task));
  order.depth = 0;
  job.task = contract::encode(order);
  job.progress = contract::encode(Progress::after_a_failure("An earlier run of this task"));
  const std::int64_t most = facilities.config.triggers.queue_limit(job.origin);
  CO_ASSIGN(const auto added, co_await facilities.store.call(store::add_job, job, most));
  if (!added) co_return fail(Fault::Conflict, "run {} is being repeated already", id);
  job.id = *added;
  job.open = true;
  job.received = now_ms();
  co_return view_of(job);
}

Task<Result<contract::TriggerRuns>> list_runs(const Facilities& facilities,
                                              contract::TriggerRunsQuery query) {
  const std::int64_t before = query.before.value_or(INT64_MAX);
  CO_ASSIGN(const auto jobs, co_await facilities.store.call(store::list_jobs, query.trigger, before,
                                                            runs_on_a_page + 1));
  contract::TriggerRuns page{.has_more = std::ssize(jobs) > runs_on_a_page};
  page.runs.reserve(jobs.size());
  for (const store::Job& job : jobs) page.runs.push_back(view_of(job));
  if (page.has_more) page.runs.pop_back();
  co_return page;
}

}  // namespace paddock::triggers
